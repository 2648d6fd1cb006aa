package records

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
)

// Remembered knows the key, source and time of records that have left a shard. A row must not be made
// with nulls, or with half its partners, when the other partners were here and have gone.
type Remembered interface {
	// Add remembers a record that leaves.
	Add(key []byte, rec *Slot)
	// Has reports whether a record of a key and source, with a time in a span, is known to have left.
	Has(key []byte, source int, span clock.Span) bool
	// NoteReturn says that a record which may have left is waiting again.
	NoteReturn(key []byte, source int, t int64)
	// Forgotten covers the times of the records that have left and are no longer known one by one.
	Forgotten() *clock.Span
}

// leastRemembered is how many records a keyTimes knows however old they are.
const leastRemembered = 1 << 14

// keyTimes implements [Remembered]. It knows each record until one leaves that was stored more than keep later.
//
// A spilled entry has its id as its Key. Its Sub is its time and its Due is its arrival, each followed by its number.
type keyTimes struct {
	keyTimesState
	keep int64
	most int

	space cold.Space
	queue []keyTime // the entries that have not spilled, oldest first; the last has the number Added
	// The queue is indexed only when it is searched, which in most joins is never. heads has the number of the last
	// entry for each id and stretch of time, and indexed is the number of the last entry that is in the index.
	heads       map[uint64]int64
	indexed     int64
	stretchBits int

	key, sub []byte // scratch
}

type keyTimesState struct {
	Hot     int        `json:"hot"`
	Cold    int        `json:"cold"`
	Added   int64      `json:"added"`
	Latest  int64      `json:"latest"` // the latest arrival of an entry
	Dropped clock.Span `json:"forgotten"`
}

type keyTime struct {
	id            uint64 // a hash of the key and source
	time, arrival int64
	earlier       uint32 // how far back the next entry of its chain is, or zero
	returned      bool
}

// newKeyTimes returns an empty keyTimes that will be asked about spans of up to twice wait.
func newKeyTimes(space cold.Space, keep, wait time.Duration) *keyTimes {
	return &keyTimes{
		keyTimesState: keyTimesState{Dropped: clock.Empty()}, keep: int64(keep), most: math.MaxInt,
		space: space, stretchBits: bits.Len64(uint64(wait)),
	}
}

const goldenRatio = 0x9e3779b97f4a7c15

func idOf(key []byte, source int) uint64 { return xxhash.Sum64(key) + uint64(source)*goldenRatio }

func (x *keyTimes) Forgotten() *clock.Span { return &x.Dropped }

func (x *keyTimes) Add(key []byte, rec *Slot) {
	x.Latest, x.Added, x.Hot = max(x.Latest, rec.Stored), x.Added+1, x.Hot+1
	x.queue = append(x.queue, keyTime{id: idOf(key, int(rec.Source)), time: rec.Time, arrival: x.Latest})
	for n := x.Hot + x.Cold; n > x.most || n > leastRemembered && x.Latest-x.oldestArrival() > x.keep; n-- {
		x.forgetOldest()
	}
}

func (x *keyTimes) oldestArrival() int64 {
	if x.Cold > 0 {
		if due := x.space.FirstDue(); due != nil {
			return cold.Time(due)
		}
		return x.Latest // the cold part has failed
	}
	return x.oldestHot().arrival
}

func (x *keyTimes) oldestHot() *keyTime {
	for x.queue[0].returned {
		x.pop()
	}
	return &x.queue[0]
}

func (x *keyTimes) forgetOldest() {
	if x.Cold == 0 {
		t := x.oldestHot().time
		x.Dropped.Cover(t, t)
		x.pop()
		x.Hot--
	} else if e, found := x.space.First(); found {
		x.Dropped.Cover(cold.Time(e.Sub), cold.Time(e.Sub))
		x.space.Remove(e)
		x.Cold--
	}
}

// first is the number of the queue's first entry.
func (x *keyTimes) first() int64 { return x.Added - int64(len(x.queue)) + 1 }

func (x *keyTimes) pop() {
	if chain := chainOf(x.queue[0].id, x.queue[0].time>>x.stretchBits); x.heads[chain] == x.first() {
		delete(x.heads, chain)
	}
	x.queue = x.queue[1:]
}

func chainOf(id uint64, stretch int64) uint64 { return bits.RotateLeft64(id, 17) ^ uint64(stretch) }

func (x *keyTimes) Has(key []byte, source int, span clock.Span) bool {
	if x.Hot+x.Cold == 0 {
		return false
	}
	id := idOf(key, source)
	for range x.findHot(id, span) {
		return true
	}
	_, found := x.findCold(id, span)
	return found
}

// NoteReturn forgets the oldest such entry, wherever it is.
func (x *keyTimes) NoteReturn(key []byte, source int, t int64) {
	id, span := idOf(key, source), clock.Around(t, 0)
	if e, found := x.findCold(id, span); found {
		x.space.Remove(e)
		x.Cold--
	} else if found := slices.Collect(x.findHot(id, span)); len(found) > 0 {
		found[len(found)-1].returned = true
		x.Hot--
	}
}

func (x *keyTimes) findCold(id uint64, span clock.Span) (cold.Entry, bool) {
	if x.Cold == 0 {
		return cold.Entry{}, false
	}
	x.key, x.sub = le.AppendUint64(x.key[:0], id), cold.AppendTime(x.sub[:0], span.From)
	e, found := x.space.Seek(x.key, x.sub)
	return e, found && cold.Time(e.Sub) <= span.To
}

// findHot yields the queue's entries with an id in a span. Of those with one time, the newest comes first.
func (x *keyTimes) findHot(id uint64, span clock.Span) func(yield func(*keyTime) bool) {
	x.index()
	return func(yield func(*keyTime) bool) {
		first := x.first()
		for stretch := span.From >> x.stretchBits; stretch <= span.To>>x.stretchBits; stretch++ {
			for n := x.heads[chainOf(id, stretch)]; n >= first; {
				e := &x.queue[n-first]
				if e.id == id && !e.returned && span.Has(e.time) && !yield(e) {
					return
				}
				if n -= int64(e.earlier); e.earlier == 0 {
					break
				}
			}
		}
	}
}

func (x *keyTimes) index() {
	if x.heads == nil {
		x.heads = map[uint64]int64{}
	}
	first := x.first()
	for n := max(x.indexed+1, first); n <= x.Added; n++ {
		e := &x.queue[n-first]
		chain := chainOf(e.id, e.time>>x.stretchBits)
		if e.earlier = 0; x.heads[chain] > 0 {
			e.earlier = uint32(n - x.heads[chain])
		}
		x.heads[chain] = n
	}
	x.indexed = x.Added
}

// HotSize implements [cold.Hot].
func (x *keyTimes) HotSize() int64 {
	const mapEntry = 32
	return int64(len(x.queue)*int(unsafe.Sizeof(keyTime{}))*5/4 + len(x.heads)*mapEntry)
}

// Spill implements [cold.Hot].
func (x *keyTimes) Spill() {
	var due []byte
	for i, e := range x.queue {
		if n := x.first() + int64(i); !e.returned {
			x.key, x.sub = le.AppendUint64(x.key[:0], e.id), cold.AppendTime(cold.AppendTime(x.sub[:0], e.time), n)
			due = cold.AppendTime(cold.AppendTime(due[:0], e.arrival), n)
			x.space.Add(cold.Entry{Key: x.key, Sub: x.sub, Due: due})
		}
	}
	x.Hot, x.Cold, x.queue, x.heads = 0, x.Cold+x.Hot, nil, nil
}

func (x *keyTimes) takeOver(from *keyTimes) {
	x.keyTimesState, x.queue, x.most = from.keyTimesState, from.queue, from.most
}

// entriesAFrame is how many entries one frame of a snapshot has. Each is its id, and then its time and
// arrival as differences from the entry before.
const entriesAFrame = 4096

func (x *keyTimes) save(out *frames.Writer) error {
	var body []byte
	var last keyTime
	saved := 0
	for _, e := range x.queue {
		if e.returned {
			continue
		}
		body = binary.AppendVarint(binary.AppendVarint(le.AppendUint64(body, e.id), e.time-last.time), e.arrival-last.arrival)
		if last, saved = e, saved+1; saved%entriesAFrame == 0 || saved == x.Hot {
			if err := out.Write(body); err != nil {
				return err
			}
			body = body[:0]
		}
	}
	return nil
}

func (x *keyTimes) restore(state keyTimesState, in *frames.Reader, store cold.Store) error {
	var last keyTime
	x.keyTimesState = state
	x.Hot, x.Added = 0, state.Added-int64(state.Hot)
	err := in.Each("list of remembered records", (state.Hot+entriesAFrame-1)/entriesAFrame, cold.Fitting(store, x, func(body []byte) error {
		for len(body) > 8 {
			last.id, body = le.Uint64(body), body[8:]
			for _, field := range [...]*int64{&last.time, &last.arrival} {
				step, width := binary.Varint(body)
				if width <= 0 {
					return frames.ErrMalformed
				}
				*field, body = *field+step, body[width:]
			}
			x.queue, x.Hot, x.Added = append(x.queue, last), x.Hot+1, x.Added+1
		}
		return nil
	}))
	if err == nil && x.Added != state.Added {
		return frames.ErrMalformed
	}
	return err
}
