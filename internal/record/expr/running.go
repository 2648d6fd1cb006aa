package expr

import (
	"cmp"
	"errors"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Running is what a [Fold] has made of some records. The zero value is that of no record. Two can be merged, and
// neither the order of adding nor that of merging changes the result.
type Running struct {
	n int64 // how many values it has had
	// The sum or the extreme, unless more has it.
	coefficient int64
	scale       uint8
	order       orderKinds
	unknown     bool
	more        *runningMore
}

// runningMore is the part of a [Running] that numbers of a usual size do without.
type runningMore struct {
	value  []byte // as JSON; empty if the value is the Running's own decimal
	rank   Rank   // of value, for first and last
	items  []item
	places map[string]int // in items, by identity, for distinct
	size   int            // of items
	rival  *Running       // see [Running.partFor]
}

type item struct {
	rank     Rank
	value    []byte
	identity string
}

// Rank is a record's place in its array: by time, and then by arrival.
type Rank struct {
	Time    int64
	Arrival uint64
}

func (a Rank) compare(b Rank) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Arrival, b.Arrival))
}

// Unknown returns the running value of a fold that has missed some of its records. It stays unknown.
func Unknown() Running { return Running{unknown: true} }

// Known reports whether the value is of all its records.
func (r *Running) Known() bool { return !r.unknown }

// Count is how many values r has had. For a [CountFold] that is the number of records.
func (r *Running) Count() int64 { return r.n }

// Size is about how many bytes of memory r takes. It depends on the values alone.
func (r *Running) Size() int {
	const own, more = 32, 80
	if r.more == nil || len(r.more.value)+r.more.size == 0 {
		return own
	}
	size := own + more + len(r.more.value) + r.more.size
	if rival := r.rival(); rival != nil {
		size += rival.Size()
	}
	return size
}

// Clear makes r the value of no record.
func (r *Running) Clear() { *r = Running{} }

func (r *Running) extra() *runningMore {
	if r.more == nil {
		r.more = new(runningMore)
	}
	return r.more
}

func (r *Running) isSmall() bool { return r.more == nil || len(r.more.value) == 0 }

func (r *Running) value() Value {
	if r.isSmall() {
		return decimal{r.coefficient, int(r.scale)}.value()
	}
	return JSON(r.more.value)
}

func (r *Running) set(v Value) {
	if v.kind != kindDecimal {
		r.extra().value = v.AppendJSON(r.extra().value[:0])
	} else if r.coefficient, r.scale = v.n, v.scale; r.more != nil {
		r.more.value = r.more.value[:0]
	}
}

// IsNewKindTo reports whether the record just taken gives a min or max a kind of value that r has not had.
// Only then can a value that r will be merged with refuse the record.
func (f *Fold) IsNewKindTo(r *Running) bool { return f.given && f.order&^r.kinds() != 0 }

// Admits returns why the record just taken cannot be added to r, or nil.
func (f *Fold) Admits(r *Running) error {
	const longestSmall = 21
	switch {
	case !f.given || r.unknown:
	case (f.order | r.kinds()).clash():
		return unordered(f.value, r.clashingValue(f.order))
	case f.kind == foldSum || f.kind == foldAverage:
		if len(f.value.bytes())+len(r.value().bytes())+2*longestSmall > jsonscan.MaxNumberLength {
			_, err := new(machine).run(func(m *machine) Value { return addition.apply(m, r.value(), f.value) })
			return err
		}
	}
	return nil
}

// Add adds the record just taken to r, which must have admitted it.
func (f *Fold) Add(r *Running, rank Rank) {
	if !f.given || r.unknown {
		return
	}
	switch r = r.partFor(f.order); {
	case f.kind == foldDistinct:
		r.extra().addDistinct(rank, f.value, f.identity)
	case f.kind == foldList:
		r.extra().add(item{rank: rank, value: f.value.AppendJSON(nil)})
	case f.KeepsTies():
		if f.contest(r, f.value, f.order) {
			r.extra().add(item{rank: rank, value: f.record.AppendJSON(nil)})
		}
	case f.kind > foldAll:
		f.combine(r, f.value, rank)
	}
	r.n++
	r.order |= f.order
}

// combine takes a sum, an extreme, or a first or last value into r. It may panic with a [failure].
func (f *Fold) combine(r *Running, v Value, rank Rank) {
	switch f.kind {
	case foldSum, foldAverage:
		if v.kind == kindDecimal && r.isSmall() {
			if sum, ok := (decimal{r.coefficient, int(r.scale)}).plus(v.decimal()); ok {
				r.coefficient, r.scale = sum.coefficient, uint8(sum.scale)
				return
			}
		}
		var m machine
		r.set(addition.apply(&m, r.value(), v))
	case foldMin, foldMax:
		if r.n == 0 {
			r.set(v)
		} else {
			f.challenge(r, v)
		}
	default:
		if more := r.extra(); r.n == 0 || rank.compare(more.rank) == f.sign() {
			more.value, more.rank = v.AppendJSON(more.value[:0]), rank
		}
	}
}

// sign is how the value that a fold keeps compares with the others.
func (f *Fold) sign() int {
	if f.kind == foldMin || f.kind == foldFirst || f.kind == foldLowest {
		return -1
	}
	return 1
}

func (more *runningMore) add(it item) {
	const itemCost = 64
	if it.identity != "" {
		if more.places == nil {
			more.places = map[string]int{}
		}
		more.places[it.identity] = len(more.items)
		more.size += itemCost + len(it.identity)
	}
	more.items = append(more.items, it)
	more.size += itemCost + len(it.value)
}

func (more *runningMore) addDistinct(rank Rank, v Value, identity []byte) {
	if place, seen := more.places[string(identity)]; !seen {
		more.add(item{rank, v.AppendJSON(nil), string(identity)})
	} else if rank.compare(more.items[place].rank) < 0 {
		more.replace(place, rank, v.AppendJSON(nil))
	}
}

// replace gives an item an earlier rank, and the spelling that its value had there.
func (more *runningMore) replace(place int, rank Rank, value []byte) {
	it := &more.items[place]
	more.size += len(value) - len(it.value)
	it.rank, it.value = rank, value
}

// Merge adds the records of another running value to r. After an error r is of no use.
func (f *Fold) Merge(r, other *Running) error {
	switch {
	case r.unknown || other.unknown:
		*r = Unknown()
		return nil
	case other.n == 0:
		return nil
	case (r.kinds() | other.kinds()).clash():
		return unordered(other.clashingValue(r.kinds()), r.clashingValue(other.kinds()))
	case other.rival() != nil:
		return errors.Join(f.mergePart(r.partFor(other.order), other), f.Merge(r, other.rival()))
	}
	return f.mergePart(r.partFor(other.order), other)
}

// mergePart is Merge for the values that r and other have themselves, without their rivals.
func (f *Fold) mergePart(r, other *Running) (err error) {
	switch {
	case f.KeepsTies() && !f.contest(r, other.value(), other.order):
	case f.Grows():
		r.extra().merge(other.extra().items)
	case f.kind > foldAll:
		defer catch[failure](&err)
		var rank Rank
		if other.more != nil {
			rank = other.more.rank
		}
		f.combine(r, other.value(), rank)
	}
	r.n += other.n
	r.order |= other.order
	return nil
}

func (more *runningMore) merge(items []item) {
	for _, it := range items {
		if place, seen := more.places[it.identity]; !seen {
			more.add(it)
		} else if it.rank.compare(more.items[place].rank) < 0 {
			more.replace(place, it.rank, it.value)
		}
	}
}

// Result returns the value of a fold, which is valid until r changes. It is nil if r is unknown.
func (f *Fold) Result(r *Running) (Value, error) {
	var m machine
	return m.run(func(m *machine) Value { return m.take(f.result(m, r)) })
}

func (f *Fold) result(m *machine, r *Running) Value {
	switch {
	case r.unknown:
		return Value{}
	case f.kind == foldCount:
		return decimal{coefficient: r.n}.value()
	case f.kind == foldAny || f.kind == foldAll:
		return boolean((r.n > 0) == (f.kind == foldAny))
	case f.kind == foldSum:
		return r.value()
	case f.kind == foldAverage:
		return division.apply(m, r.value(), decimal{coefficient: r.n}.value())
	case f.Grows():
		return List(r.inOrder())
	case r.n == 0:
		return Value{}
	case f.kind == foldMin || f.kind == foldMax:
		return m.plainIfNumber(f.winner(r).value())
	}
	return r.value()
}

func (r *Running) inOrder() []Value {
	if r.more == nil {
		return nil
	}
	items, byRank := r.more.items, func(a, b item) int { return a.rank.compare(b.rank) }
	if !slices.IsSortedFunc(items, byRank) {
		items = slices.SortedFunc(slices.Values(items), byRank)
	}
	values := make([]Value, len(items))
	for i := range items {
		values[i] = JSON(items[i].value)
	}
	return values
}
