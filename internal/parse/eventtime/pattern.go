package eventtime

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// yearPrefix is put before a pattern that has no year. A candidate year is then put before the
// text.
const yearPrefix = "%Y "

// unknownArrival stands in when a record has no arrival time. It is the middle of a leap year, so
// that every date without a year falls in that year.
var unknownArrival = time.Date(2000, 7, 2, 0, 0, 0, 0, time.UTC)

func (p *Parser) parsePattern(text string, arrival time.Time) (time.Time, error) {
	if !p.Format.yearless {
		return p.parseDated(text, p.Format.text)
	}
	if arrival.IsZero() {
		arrival = unknownArrival
	}
	// Only 29 February can be missing from all three years around the arrival.
	t, err := p.nearest(text, arrival, 1)
	if err != nil {
		t, err = p.nearest(text, arrival, 4)
	}
	return t, err
}

// nearest reads a text without a year, choosing the year that puts it nearest to arrival. It tries
// up to reach years before and after. In a tie, the earlier year wins.
func (p *Parser) nearest(text string, arrival time.Time, reach int) (best time.Time, err error) {
	year, pattern := arrival.UTC().Year(), yearPrefix+p.Format.text
	for y := year - reach; y <= year+reach; y++ {
		t, refused := p.parseDated(strconv.Itoa(y)+" "+text, pattern)
		if refused != nil {
			err = refused
		} else if best.IsZero() || t.Sub(arrival).Abs() < best.Sub(arrival).Abs() {
			best = t
		}
	}
	if best.IsZero() {
		return best, err
	}
	return best, nil
}

// parseDated reads a text by a pattern that has a year.
func (p *Parser) parseDated(text, pattern string) (time.Time, error) {
	t, ok := strptime(text, pattern)
	if !ok && strings.Contains(pattern, "%f") {
		t, ok = withOtherFraction(text, pattern)
	}
	switch {
	case !ok:
		return time.Time{}, p.misfit()
	case !p.Format.absolute:
		return p.Zone.at(t), nil
	case onlyNamed(t) && !p.Format.offset:
		name, _ := t.Zone()
		return p.Zone.named(t, name)
	}
	return t, nil
}

var (
	noFraction = strings.NewReplacer("%%", "%%", ".%f", "", ",%f", "")
	// pastMicroseconds finds the digits of a fraction that %f does not take.
	pastMicroseconds = regexp.MustCompile(`[.,]\d{6}(\d{1,3})(?:\D|$)`)
)

// withOtherFraction reads a text whose fraction is absent, or has seven to nine digits.
func withOtherFraction(text, pattern string) (time.Time, bool) {
	at := pastMicroseconds.FindStringSubmatchIndex(text)
	if at == nil {
		return strptime(text, noFraction.Replace(pattern))
	}
	nanos, _ := strconv.Atoi((text[at[2]:at[3]] + "00")[:3])
	t, ok := strptime(text[:at[2]]+text[at[3]:], pattern)
	return t.Add(time.Duration(nanos)), ok
}

// strptime takes a text with no offset as UTC, whatever zone it names.
func strptime(text, pattern string) (time.Time, bool) {
	t, err := timefmt.ParseInLocation(text, pattern, time.UTC)
	// The parser lets a day past the end of its month run on into the next.
	return t, err == nil && (t.Day() > 3 || nonzeroDigits(timefmt.Format(t, pattern)) == nonzeroDigits(text))
}

// onlyNamed reports whether strptime found a zone's name, and no offset but zero.
func onlyNamed(t time.Time) bool {
	name, offset := t.Zone()
	return offset == 0 && name != "" && name != "UTC" && name != "GMT"
}

// nonzeroDigits returns the digits 1 to 9 of text. Two spellings of one time in one format have the
// same such digits, however they are padded.
func nonzeroDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}
