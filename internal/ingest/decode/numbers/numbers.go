// Package numbers reads the numbers in a CSV file as people write them, with either decimal mark
// and with thousands separators. Each error's text is meant to follow a quotation of the cell or
// the setting.
package numbers

import (
	"errors"
	"fmt"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
	either = point | comma
)

func (m marks) symbol() byte {
	if m == comma {
		return ','
	}
	return '.'
}

// Reader reads the numbers of one CSV table. Most numbers have only one reading, and so show which
// decimal mark the table uses. That mark settles numbers such as 1,234, which have two readings.
type Reader struct {
	// set is the mark that the join file names, if any.
	set marks
	// shown are the marks that the table's numbers have shown so far.
	shown marks
	// relied is the mark by which a number with two readings was read. A number
	// with the other mark must not pass after that, or the misreading would be silent.
	relied marks
	// semicolons says that the cells are separated by semicolons. That is usual where the comma is
	// the decimal mark, so even 1.234 is then ambiguous.
	semicolons bool
}

// NewReader returns a Reader for one table, given the value of the setting decimal, which may be
// empty, and the separator of the cells.
func NewReader(setting string, separator byte) (Reader, error) {
	set, ok := map[string]marks{"": 0, ".": point, ",": comma}[setting]
	if !ok {
		return Reader{}, errors.New(`use "." or ","`)
	}
	return Reader{set: set, semicolons: separator == ';'}, nil
}

// written returns the first point or comma in text, and reports whether text has either.
func written(text []byte) (marks, bool) {
	for _, c := range text {
		switch c {
		case '.':
			return point, true
		case ',':
			return comma, true
		}
	}
	return point, false
}

// readings returns the marks under which text is a number.
func readings(text []byte) marks {
	var fits marks
	for _, m := range [...]marks{point, comma} {
		if _, ok := parseNumeral(text, m.symbol()); ok {
			fits |= m
		}
	}
	return fits
}

// Observe learns from a number further on in the table.
func (r *Reader) Observe(text []byte) {
	if fits := readings(text); fits != either {
		r.shown |= fits
	}
}

// AppendJSON appends text as a JSON number.
func (r *Reader) AppendJSON(dst, text []byte) ([]byte, error) {
	mark, marked := written(text)
	if marked {
		var err error
		if mark, err = r.choose(text, mark); err != nil {
			return nil, err
		}
	}
	n, ok := parseNumeral(text, mark.symbol())
	if !ok {
		return nil, errNotNumber
	}
	return n.appendJSON(dst), nil
}

// choose returns the decimal mark for text, in which first is the first mark.
func (r *Reader) choose(text []byte, first marks) (marks, error) {
	fits := readings(text)
	switch {
	case fits == 0:
		return 0, errNotNumber
	case fits&r.set != 0:
		return r.set, nil
	case r.set != 0:
		return 0, fmt.Errorf("is not a number with `decimal: \"%c\"`", r.set.symbol())
	case fits != either && r.relied&^fits != 0:
		return 0, fmt.Errorf("has the decimal mark \"%c\", but earlier numbers were read with \"%c\": %s",
			fits.symbol(), r.relied.symbol(), setDecimal)
	case fits != either:
		r.shown |= fits
		return fits, nil
	case r.shown == point, r.shown == comma:
		r.relied = r.shown
	case r.shown == 0 && first == point && !r.semicolons:
		r.relied = point
	default:
		return 0, fmt.Errorf("is ambiguous, as \"%c\" may mark decimals or thousands: %s", first.symbol(), setDecimal)
	}
	return r.relied, nil
}

const setDecimal = "set the source's `decimal` to \".\" or \",\""

var errNotNumber = errors.New("is not a number: if it means null, list it in `nulls`; to keep it as text, take the column out of `types`")
