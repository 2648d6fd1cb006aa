package record

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/parse/debezium"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// PartOfHeader marks the parts that the setting each splits one record into. The parts of a record
// share a value that no other record has. The header is added only in a source with dedupe, so that
// dedupe does not take the parts for repeats of each other.
const PartOfHeader = "Jetjoin-Part-Of"

const (
	// maxSplitSize is how many bytes all the parts of one record may have together.
	maxSplitSize = 256 << 20
	// leastInnerSize is the least that a part counts against maxSplitSize, if a step after the
	// first made the part. Such a step can multiply one array by another, and so make far more
	// records than a message has bytes.
	leastInnerSize = 256
)

// eachPlan carries out the setting each: it splits a record into parts, one for each element of an
// array. A further step may split the parts again, by another array.
type eachPlan struct {
	steps      []*eachStep
	marksParts bool
	// element finds the last step's element in a record that has been split.
	element lookup

	record Record
}

// eachStep splits by one array.
type eachStep struct {
	// array finds the step's array in a record that has been split, or that could not be split.
	array lookup
	// made are the fields that the step adds to a part: the element and, if asked for, its index.
	made     []field
	prefixes [][]byte // the text before the value of each field in made, as ,"name":
	// keepsArray says that the join also uses the array itself. Otherwise the parts leave the array
	// out, since a copy in each part would make their total size grow with the square of the
	// array's length.
	keepsArray bool
	// hold, if set, leaves out the fields that no part needs, before they are copied into each.
	hold *jsonscan.Filter

	// The step has a scanner of its own, so that what it found lasts while its parts are read.
	scanner  jsonscan.Scanner
	toSplit  places
	replaced []places // the record's own fields that have the same names as those in made
	part     []byte
}

func (p *inputPlan) compileEach(setting string, source *spec.Source) *spec.Error {
	if source.Each == (spec.Each{}) {
		return nil
	}
	p.each = &eachPlan{marksParts: len(source.Dedupe.By) > 0}
	for _, entry := range spec.EachSteps(source.Each) {
		array, err := parseField(entry.Array)
		if err == nil && array.origin != fromBody {
			err = fmt.Errorf("%s is no array: name a field of the record", array.name)
		}
		if err != nil {
			return spec.Mistake(setting, err.Error())
		}
		step := &eachStep{array: p.lookup(array)}
		step.toSplit = step.scanner.Watch(array.path)
		if step.add(entry.As); entry.At != "" {
			step.add(entry.At)
		}
		p.each.steps, p.each.element = append(p.each.steps, step), p.lookup(step.made[0])
	}
	return nil
}

func (s *eachStep) add(name string) {
	s.made = append(s.made, bodyField(name))
	s.prefixes = append(s.prefixes, append(jsonscan.AppendString([]byte{','}, name), ':'))
	s.replaced = append(s.replaced, s.scanner.Watch([]string{name}))
}

// keepArrays decides which arrays stay in the records, once all that the join names is known.
func (e *eachPlan) keepArrays(uses func(field) bool) {
	for i, step := range e.steps {
		step.keepsArray = uses(step.array.field) ||
			slices.ContainsFunc(e.steps[i+1:], func(later *eachStep) bool {
				return later.array.equal(step.array.field)
			})
	}
}

func (s *eachStep) makes(f field) bool {
	return slices.ContainsFunc(s.made, func(made field) bool { return made.covers(f) })
}

// makes reports whether f is an element or an index that each adds to a part, or lies inside such
// an element. e may be nil.
func (e *eachPlan) makes(f field) bool {
	return e != nil && slices.ContainsFunc(e.steps, func(s *eachStep) bool { return s.makes(f) })
}

// Each splits a record by its input's setting each, and yields the parts. An array that is empty or
// missing gives no parts. A record that cannot be split is yielded unchanged, and [Reader.Read]
// then says what is wrong. A part has only the fields that its source holds, and is valid until the
// next part is yielded.
func (r *Reader) Each(rec *Record) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		sent := rec
		rec, input := r.openIfEvent(rec), spec.InputIndex(r.join, rec.Source)
		if input < 0 || r.inputs[input].each == nil || !r.inputs[input].hasRow(rec) {
			yield(r.Hold(rec))
			return
		}
		if rec != sent { // it is an event, and no part of one
			for _, removal := range r.droppedParts(r.inputs[input], rec) {
				if !yield(&removal) {
					return
				}
			}
		}
		e := r.inputs[input].each
		switch data, array, ok := e.steps[0].open(rec.Data); {
		case ok && array == nil:
			r.samples[input].records++
		case !ok || !e.split(rec, data, array, func(part *Record) bool { return yield(r.Hold(part)) }):
			yield(r.Hold(rec))
		}
	}
}

// split yields the parts of rec. It returns false, and yields nothing, if the parts together would
// be too large.
func (e *eachPlan) split(rec *Record, data, array []byte, yield func(*Record) bool) bool {
	trial := splitting{room: maxSplitSize, message: len(rec.Header) + len(rec.Subject)}
	if !trial.measure(e.steps, data, array, 0) {
		return false
	}
	part := &e.record
	if *part = *rec; e.marksParts {
		part.Header = fmt.Appendf(slices.Clip(rec.Header), "%s: %d.%d\n", PartOfHeader, rec.Seq, rec.Index)
	}
	visitParts(e.steps, data, array, func(data []byte) bool {
		part.Data = data
		return yield(part)
	})
	return true
}

// visitParts splits a record by every step in turn, and calls visit with each final part. data and
// array are what the first step's open returned. A part that a later step cannot split is visited
// unchanged.
func visitParts(steps []*eachStep, data, array []byte, visit func([]byte) bool) bool {
	for part := range steps[0].parts(data, array) {
		if len(steps) > 1 {
			if data, array, ok := steps[1].open(part); ok {
				if array != nil && !visitParts(steps[1:], data, array, visit) {
					return false
				}
				continue
			}
		}
		if !visit(part) {
			return false
		}
	}
	return true
}

// splitting adds up the sizes of the parts that a record would be split into, including the parts
// that pass from one step to the next.
type splitting struct {
	room    int
	message int // the size of the subject and the headers, which every record has
}

// measure walks the parts as [visitParts] does, and reports whether they all fit in m.room.
func (m *splitting) measure(steps []*eachStep, data, array []byte, least int) bool {
	if len(steps) == 1 {
		size := max(len(steps[0].rest(data, array))+m.message, least)
		if least == 0 && len(array)*size <= m.room { // no array has more elements than bytes
			return true
		}
		for range jsonscan.Elements(array) {
			if m.room -= size; m.room < 0 {
				return false
			}
		}
		return true
	}
	for part := range steps[0].parts(data, array) {
		if m.room -= max(len(part)+m.message, least); m.room < 0 {
			return false
		}
		if data, array, _ := steps[1].open(part); array != nil && !m.measure(steps[1:], data, array, leastInnerSize) {
			return false
		}
	}
	return true
}

// open returns the record on one line, and the step's array in it. The array is nil if it is
// missing or null. ok is false if the text is not a valid record, or if the field is not an array.
func (s *eachStep) open(record []byte) (data, array []byte, ok bool) {
	if s.hold != nil {
		record = s.hold.Apply(record)
	}
	data, err := s.scanner.Scan(record)
	switch array = s.toSplit.found(); {
	case err == nil && (array == nil || array[0] == 'n'):
		return data, nil, true
	case err != nil || array[0] != '[':
		return nil, nil, false
	}
	return data, array, true
}

// rest returns the text that all parts of the record just opened start with, up to the element.
func (s *eachStep) rest(data, array []byte) []byte {
	hidden := make([][]byte, 0, 3)
	for _, old := range s.replaced {
		hidden = append(hidden, old.found())
	}
	if !s.keepsArray {
		hidden = append(hidden, array)
	}
	s.part = jsonscan.AppendWithout(s.part[:0], data, hidden)
	s.part = appendMembers(s.part[:len(s.part)-1], s.prefixes[0])
	return s.part
}

// parts yields a part for each element of the array of the record just opened. A part is valid
// until the next part is yielded.
func (s *eachStep) parts(data, array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		shared, index := len(s.rest(data, array)), int64(0)
		for element := range jsonscan.Elements(array) {
			if s.part = append(s.part[:shared], element...); len(s.prefixes) > 1 {
				s.part = strconv.AppendInt(append(s.part, s.prefixes[1]...), index, 10)
			}
			if s.part, index = append(s.part, '}'), index+1; !yield(s.part) {
				return
			}
		}
	}
}

// checkSplit returns an error if the record just scanned should have been split and was not. e may
// be nil.
func (e *eachPlan) checkSplit() error {
	if e == nil {
		return nil
	}
	for _, step := range e.steps {
		if array := step.array.found(); array != nil && array[0] != '[' && step.array.name != step.made[0].name {
			return fmt.Errorf("the field %q of each is %s, which is not an array", step.array.name, spec.Shorten(string(array)))
		}
	}
	if e.element.found() == nil {
		return fmt.Errorf("the record has not been split by each: its parts would have over %d MiB together, or it did not come through the router", maxSplitSize>>20)
	}
	return nil
}

// unseenArray returns the name of the first step's array that was in no record so far. It is for
// when no record has got through all the steps.
func (e *eachPlan) unseenArray() (names []string) {
	for _, step := range e.steps {
		if !step.toSplit.seen() && !step.array.seen() {
			return []string{step.array.name}
		}
	}
	return nil
}

// appendMembers appends members, which start with a comma, to an object that lacks its last brace.
func appendMembers(object, members []byte) []byte {
	if object = jsonscan.TrimEnd(object); object[len(object)-1] == '{' {
		members = members[1:]
	}
	return append(object, members...)
}

// droppedParts returns a delete for each key that a table's event has in its earlier row
// and not in its new one. It returns none if either row cannot be split.
func (r *Reader) droppedParts(p *inputPlan, event *Record) (removals []Record) {
	before := event.Header.Get(beforeHeader)
	if before == nil {
		return nil
	}
	seen, part := map[string]bool{"": true}, *event
	visitNewKeys := func(row []byte, visit func()) bool {
		data, array, ok := p.each.steps[0].open(row)
		return ok && (array == nil || p.each.split(event, data, array, func(split *Record) bool {
			part.Data = split.Data
			r.begin(&part)
			if r.scanKey(p, &part); !seen[string(r.reading.RawKey)] {
				seen[string(r.reading.RawKey)] = true
				visit()
			}
			return true
		}))
	}
	if !visitNewKeys(event.Data, func() {}) {
		return nil
	}
	removal := *event
	removal.Header = appendHeaderLine(nil, opHeader, debezium.Delete)
	for name, value := range event.Header.all() {
		if string(name) != opHeader && string(name) != beforeHeader {
			removal.Header = appendHeaderLine(removal.Header, string(name), value)
		}
	}
	visitNewKeys(before, func() {
		removal.Data = bytes.Clone(part.Data)
		removals = append(removals, removal)
	})
	return removals
}
