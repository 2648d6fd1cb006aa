package record

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// PartOfHeader is the same on the records that each makes of one, and on no others. They
// get it only in a source with dedupe, which does not take them for repeats of each other.
const PartOfHeader = "Jetjoin-Part-Of"

// maxSplitSize is how many bytes the records that are made of one may have together.
const maxSplitSize = 256 << 20

// eachPlan makes a record of each element of an array.
type eachPlan struct {
	array, element lookup
	prefix         []byte // of the element, as a member
	// keepsArray says that the join names the array too. If not, the records go without
	// it, since their size together would be the square of its.
	keepsArray bool
	marksParts bool

	record Record
}

func (p *inputPlan) compileEach(setting string, source *spec.Source) *spec.Error {
	if source.Each == (spec.Each{}) {
		return nil
	}
	array, err := parseField(source.Each.Array)
	if err == nil && array.origin != fromBody {
		err = fmt.Errorf("%s is no array: name a field of the record", array.name)
	}
	if err != nil {
		return spec.Mistake(setting, err.Error())
	}
	p.each = &eachPlan{
		array: p.lookup(array), element: p.lookup(bodyField(source.Each.As)), marksParts: len(source.Dedupe.By) > 0,
		prefix: append(jsonscan.AppendString([]byte{','}, source.Each.As), ':'),
	}
	return nil
}

// Each yields the records that a source's each makes of one, which is none for an array
// that is empty or missing. One that it cannot split comes as it is, and [Reader.Read]
// says why. Each is valid until the next.
func (r *Reader) Each(rec *Record) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		input := spec.InputIndex(r.join, rec.Source)
		if input < 0 || r.inputs[input].each == nil {
			yield(rec)
			return
		}
		p := r.inputs[input]
		data, err := p.scanner.Scan(rec.Data)
		switch array := p.each.array.found(); {
		case err == nil && (array == nil || array[0] == 'n'):
			r.samples[input].records++
		case err != nil || array[0] != '[' || !p.each.split(rec, data, yield):
			yield(rec)
		}
	}
}

// split returns false, and yields nothing, if the records would be too large together.
func (e *eachPlan) split(rec *Record, data []byte, yield func(*Record) bool) bool {
	array, hidden := e.array.found(), [][]byte{e.element.found()}
	if !e.keepsArray {
		hidden = append(hidden, array)
	}
	part := &e.record
	rest := jsonscan.AppendWithout(part.Data[:0], data, hidden)
	rest = appendMembers(rest[:len(rest)-1], e.prefix)
	elements := slices.Collect(jsonscan.Elements(bytes.Clone(array))) // reading the parts reuses the scanner
	if len(elements)*(len(rest)+len(rec.Header)+len(rec.Subject)) > maxSplitSize {
		return false
	}
	if *part = *rec; e.marksParts {
		part.Header = fmt.Appendf(slices.Clip(rec.Header), "%s: %d.%d\n", PartOfHeader, rec.Seq, rec.Index)
	}
	part.Data = rest
	for _, element := range elements {
		if part.Data = append(append(part.Data[:len(rest)], element...), '}'); !yield(part) {
			break
		}
	}
	return true
}

// whyUnsplit is empty if the record just scanned is one that split has made.
func (e *eachPlan) whyUnsplit() string {
	switch array := e.array.found(); {
	case array != nil && array[0] != '[' && e.array.name != e.element.name:
		return fmt.Sprintf("the field %q of each is %s, which is not an array", e.array.name, spec.Shorten(string(array)))
	case e.element.found() == nil:
		return fmt.Sprintf("the record has not been split by each: its parts would have over %d MiB together, or it did not come through the router", maxSplitSize>>20)
	}
	return ""
}

// appendMembers appends members, which start with a comma, to an object that lacks its last brace.
func appendMembers(object, members []byte) []byte {
	if object = jsonscan.TrimEnd(object); object[len(object)-1] == '{' {
		members = members[1:]
	}
	return append(object, members...)
}
