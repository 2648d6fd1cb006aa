package decode

import "fmt"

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

// decimals reads a table's numbers. Most can be read in only one way, and those
// show how to read the ones like 1,234 that have two.
type decimals struct {
	// set is the mark that the join file names, if any.
	set marks
	// shown are the marks that the table's numbers have shown so far.
	shown marks
	// relied is the mark by which a number with two readings was read. A number
	// with the other mark must not pass after that, or the misreading would be silent.
	relied marks
	// semicolons separate cells where the comma is the decimal mark, so with
	// them not even 1.234 goes without saying.
	semicolons bool
}

func newDecimals(setting string, separator byte) (decimals, error) {
	set, ok := map[string]marks{"": 0, ".": point, ",": comma}[setting]
	if !ok {
		return decimals{}, fmt.Errorf("`decimal` is %s: use \".\" or \",\"", quote(setting))
	}
	return decimals{set: set, semicolons: separator == ';'}, nil
}

// written returns the mark that text has first, and whether it has one at all.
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

// observe learns from a number further on in the table.
func (d *decimals) observe(text []byte) {
	if fits := readings(text); fits != either {
		d.shown |= fits
	}
}

// appendNumber appends text as a JSON number.
func (d *decimals) appendNumber(dst, text []byte) ([]byte, error) {
	mark, marked := written(text)
	if marked {
		var err error
		if mark, err = d.choose(text, mark); err != nil {
			return nil, err
		}
	}
	n, ok := parseNumeral(text, mark.symbol())
	if !ok {
		return nil, notNumber(text)
	}
	return n.appendJSON(dst), nil
}

// choose returns the decimal mark for text, in which first is the first mark.
func (d *decimals) choose(text []byte, first marks) (marks, error) {
	fits := readings(text)
	switch {
	case fits == 0:
		return 0, notNumber(text)
	case fits&d.set != 0:
		return d.set, nil
	case d.set != 0:
		return 0, fmt.Errorf("%s is not a number with `decimal: \"%c\"`", quote(text), d.set.symbol())
	case fits != either && d.relied&^fits != 0:
		return 0, fmt.Errorf("%s has the decimal mark \"%c\", but earlier numbers were read with \"%c\": %s",
			quote(text), fits.symbol(), d.relied.symbol(), setDecimal)
	case fits != either:
		d.shown |= fits
		return fits, nil
	case d.shown == point, d.shown == comma:
		d.relied = d.shown
	case d.shown == 0 && first == point && !d.semicolons:
		d.relied = point
	default:
		return 0, fmt.Errorf("%s is ambiguous, as \"%c\" may mark decimals or thousands: %s", quote(text), first.symbol(), setDecimal)
	}
	return d.relied, nil
}

const setDecimal = "set the source's `decimal` to \".\" or \",\""

func notNumber(text []byte) error {
	return fmt.Errorf("%s is not a number: if it means null, list it in `nulls`; to keep it as text, take the column out of `types`", quote(text))
}
