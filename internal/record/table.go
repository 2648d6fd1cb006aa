package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// ExpiresHeader says when the entry of a table's change goes: in Unix nanoseconds of the log's time.
const ExpiresHeader = "Jetjoin-Expires"

// tablePlan is what reading a table's changes takes besides a source's records.
type tablePlan struct {
	deleteWhen *condition
	by         []Column
	// many and manyOfEntry find the many fields in a change, and in what was kept of it.
	many, manyOfEntry []lookup
	// grouped says that the table is divided by its many fields.
	grouped bool
	nesting
	// bucket says that a value need not be an object.
	bucket                                           bool
	copied, rekeyed, keyedBySubject, ignoresFiltered bool
	// ofChange and ofEntry pick the fields that are kept, from a change and from what
	// was kept of it before. They are nil without fields.
	ofChange, ofEntry *projection

	text, decoded, group, asked []byte // scratch
}

func (p *plan) compileTable(path string, input int) (bad *spec.Error) {
	settings, changes := spec.TableOf(p.join, input), p.inputs[input]
	t := &tablePlan{
		bucket: settings.Bucket != "", copied: !spec.Divided(p.join, settings), rekeyed: spec.Rekeyed(settings),
		keyedBySubject: spec.KeyedBySubject(settings), ignoresFiltered: settings.Filtered == spec.FilteredIgnore,
	}
	changes.table, t.parent = t, -1
	if bad = p.compileMany(path, input); bad != nil {
		return bad
	}
	if w := changes.where; t.ignoresFiltered && w != nil && w.readsBody && w.readsMessage {
		return spec.Mistake(path+".where", "with filtered: ignore, where cannot read both the record and a $ field of its message. "+
			"A delete may have no record, so one of another kind would remove this table's keys: keep the $ field in where, "+
			"and move the condition on the record to delete_when")
	}
	if t.deleteWhen, bad = changes.compileCondition(path+".delete_when", settings.DeleteWhen); bad != nil {
		return bad
	}
	if len(settings.Fields) > 0 {
		entries := &inputPlan{times: changes.times, table: t}
		for _, l := range slices.Concat(changes.key, t.many) {
			entries.declared = append(entries.declared, l.field)
		}
		entries.declared = append(entries.declared, changes.declared...)
		for _, c := range changes.computed {
			entries.declared = append(entries.declared, bodyField(c.name))
		}
		t.ofChange, t.ofEntry, p.held[input] = project(changes, entries.declared), project(entries, entries.declared), entries
	}
	for _, l := range t.many {
		t.manyOfEntry = append(t.manyOfEntry, p.held[input].lookup(l.field))
	}
	for i, form := range settings.By {
		c, err := p.compileBy(form, input)
		if err != nil {
			return spec.Mistake(path+".by."+strconv.Itoa(i), fmt.Sprintf("by %q: %v", spec.Shorten(form), err))
		}
		t.by = append(t.by, c)
	}
	if err := p.nest(input); err != nil {
		return spec.Mistake(path+".by", err.Error())
	}
	for _, source := range p.inputs[:len(p.join.Sources)] {
		source.timeAsked = source.timeAsked || settings.Time != ""
	}
	return nil
}

func (p *plan) compileBy(form string, table int) (Column, error) {
	if input, field, dotted := cutUnescaped(form, "."); dotted && spec.InputIndex(p.join, input) >= 0 {
		return Column{}, fmt.Errorf("write %s:%s, since the dot is for expressions. For a field that is named %[1]s, put its source and a colon first", input, spec.Shorten(field))
	}
	c, err := p.compileField(form, table)
	c.Picks = slices.DeleteFunc(c.Picks, func(pick Pick) bool { return !pick.OfRow() && p.collects(pick.Source) })
	switch {
	case err != nil:
		return c, err
	case len(c.Picks) == 0 && p.windowPlan() != nil:
		return c, errors.New("a window's tables are looked up once a row, by the key's fields: to group by a table's field, look the table up in one join, and read its rows with a second")
	case len(c.Picks) == 0:
		return c, errors.New("a collected source has many records in a row: look up by a field of the first source, or of an earlier table")
	case c.Picks[0].Whole():
		return c, errors.New("a whole record is no key: name one of its fields")
	}
	return c, nil
}

// AppendLookup appends the key that a table, by its input's number, is looked up by for
// a match. It returns false if a part of it is null, or could be in no key.
func (r *Reader) AppendLookup(dst []byte, input int, m Match) (_ []byte, ok bool) {
	t := r.inputs[input].table
	for i := range t.by {
		if i > 0 {
			dst = append(dst, partSeparator...)
		}
		t.text = m.AppendColumn(t.text[:0], t.by[i].Picks)
		var fault fieldFault
		if dst, fault = appendKeyText(dst, t.text); fault.reason != "" || len(dst)-i > maxKeySize {
			return dst, false
		}
	}
	return dst, true
}

// Narrow returns what a table keeps of the change just read, and scans it for [Reader.AppendSpans].
func (r *Reader) Narrow() []byte {
	input := r.reading.Source
	if t := r.inputs[input].table; t.ofChange != nil {
		return r.held[input].scanKept(t.ofChange)
	}
	return r.reading.Data
}

// scanKept scans what a projection keeps. It keeps nothing where that would be nested too deep.
func (p *inputPlan) scanKept(kept *projection) []byte {
	data, err := p.scanner.Scan(kept.object())
	if err != nil {
		data, _ = p.scanner.Scan([]byte("{}"))
	}
	return data
}

// NarrowAgain is [Reader.Scan] for a table's entry that was kept by other settings.
// whole says that those had no fields.
func (r *Reader) NarrowAgain(input int, rec *Record, whole bool) ([]byte, error) {
	p, kept := r.held[input], r.held[input].table.ofEntry
	if whole {
		p, kept = r.inputs[input], p.table.ofChange
	}
	data, err := r.scanKnown(p, rec)
	if err != nil || kept == nil {
		return data, err
	}
	return r.held[input].scanKept(kept), nil
}

// KeepsSubject reports whether rows may need the subjects of a table's changes.
func (r *Reader) KeepsSubject(input int) bool { return r.keeps(input, fromSubject, fromBucketKey) }

// KeptHeader returns what a table's entry keeps of a change's headers. The result is valid until the next call.
func (r *Reader) KeptHeader(input int, rec *Record) Header {
	switch asked := r.keeps(input, fromHeader, fromEvent); {
	case r.inputs[input].events != nil:
		return r.inputs[input].events.entryHeader(rec, asked)
	case asked:
		return rec.Header
	}
	return nil
}

// keeps reports whether a table keeps any field from those parts of a message.
func (r *Reader) keeps(input int, parts ...origin) bool {
	return r.held[input] == r.inputs[input] ||
		slices.ContainsFunc(r.held[input].declared, func(f field) bool { return slices.Contains(parts, f.origin) })
}
