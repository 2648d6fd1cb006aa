package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is select's "source:* as *", which puts a record's fields at the top of the row.

// flatRow is the scratch space of [Reader.AppendFlat].
type flatRow struct {
	text []byte
	// replaced are the names that other entries give the row.
	replaced [][]byte
}

// checkFlat refuses a column that is not one record.
func (p *plan) checkFlat(c Column) error {
	switch pick := c.Picks[0]; {
	case pick.Whole() && p.level(pick.Source) >= 0:
		return fmt.Errorf(`a row has many records of %s: leave out "as *" to get them as an array`, spec.Input(p.join, pick.Source).Name)
	case !pick.Whole():
		return errors.New(`"as *" spreads a whole record, as in "` + spec.Input(p.join, 0).Name + `:* as *": for a field named *, write "as \*"`)
	case p.collects(pick.Source):
		return fmt.Errorf(`%s is collected, so a row has many of its records: leave out "as *" to get them as an array`, spec.Input(p.join, pick.Source).Name)
	}
	return nil
}

// AppendFlat appends the fields of a Flat column's record, each after a comma. It leaves out a
// field if another entry of select has that name, or if a later Flat column has the field too.
func (r *Reader) AppendFlat(dst []byte, column int, m Match) []byte {
	f := &r.flat
	f.text, f.replaced = f.text[:0], f.replaced[:0]
	for i := range r.columns {
		if c, start := &r.columns[i], len(f.text); !c.Flat {
			f.text = append(f.text, c.name...)
			f.replaced = append(f.replaced, f.text[start:])
		} else if i > column {
			f.text = m.AppendColumn(f.text, c.Picks)
			for name := range jsonscan.Members(f.text[start:]) {
				f.replaced = append(f.replaced, unquoted(name))
			}
		}
	}
	slices.SortFunc(f.replaced, bytes.Compare)
	start := len(f.text)
	f.text = m.AppendColumn(f.text, r.columns[column].Picks)
	for name, value := range jsonscan.Members(f.text[start:]) {
		if _, replaced := slices.BinarySearchFunc(f.replaced, unquoted(name), bytes.Compare); !replaced {
			dst = append(append(append(append(dst, ','), name...), ':'), value...)
		}
	}
	return dst
}

func unquoted(name []byte) []byte {
	if bytes.IndexByte(name, '\\') < 0 {
		return name[1 : len(name)-1]
	}
	return jsonscan.AppendText(nil, name)
}
