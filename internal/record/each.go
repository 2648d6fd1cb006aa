package record

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// PartOfHeader is the same on the records that each makes of one, and on no others. They
// get it only in a source with dedupe, which does not take them for repeats of each other.
const PartOfHeader = "Jetjoin-Part-Of"

const (
	// maxSplitSize is how many bytes the records that are made of one may have together.
	maxSplitSize = 256 << 20
	// leastInnerSize is what a record of a later step counts as at least. Such a step can
	// multiply one array by another, and so make far more records than a message has bytes.
	leastInnerSize = 256
)

// eachPlan makes a record of each element of an array, and may split those again.
type eachPlan struct {
	steps      []*eachStep
	marksParts bool
	// element is that of the last step, in a record that has been split.
	element lookup

	record Record
}

// eachStep splits by one array.
type eachStep struct {
	// array is looked up in a record that has been split, or could not be.
	array lookup
	// made are the element and, if it is asked for, the index.
	made     []field
	prefixes [][]byte // of those, as members
	// keepsArray says that the join names the array too. If not, the records go without
	// it, since their size together would be the square of its.
	keepsArray bool

	// The step has a scanner of its own, so that what it found lasts while its parts are read.
	scanner  jsonscan.Scanner
	toSplit  places
	replaced []places // the fields that have the names of made already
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

// makes reports whether a field is an element or an index, or lies inside one. The plan may be nil.
func (e *eachPlan) makes(f field) bool {
	return e != nil && slices.ContainsFunc(e.steps, func(s *eachStep) bool { return s.makes(f) })
}

// Each yields the records that an input's each makes of one, which is none for an array
// that is empty or missing. One that it cannot split comes as it is, and [Reader.Read]
// says why. Each is valid until the next.
func (r *Reader) Each(rec *Record) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		rec, input := r.Open(rec), spec.InputIndex(r.join, rec.Source)
		if input < 0 || r.inputs[input].each == nil || !r.inputs[input].hasRow(rec) {
			yield(rec)
			return
		}
		e := r.inputs[input].each
		switch data, array, ok := e.steps[0].open(rec.Data); {
		case ok && array == nil:
			r.samples[input].records++
		case !ok || !e.split(rec, data, array, yield):
			yield(rec)
		}
	}
}

// split returns false, and yields nothing, if the records would be too large together.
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

// visitParts goes through all steps, of which the first has opened data. A part that a
// later step cannot split is visited as it is.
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

// splitting adds up the sizes of the records that one would give, with those between the steps.
type splitting struct {
	room    int
	message int // the size of the subject and the headers, which every record has
}

// measure is [visitParts] that reports whether there is room for all.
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

// open returns a record on one line, and its array, which is nil if it is missing or null.
// It returns false for what is no record, or has another value there.
func (s *eachStep) open(record []byte) (data, array []byte, ok bool) {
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

// parts yields a record for each element of the one just opened. Each is valid until the next.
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

// checkSplit returns nil if the record just scanned is one that split has made. The plan may be nil.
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

// unseenArray returns the first array that no record has had, if none has been split to the end.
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
