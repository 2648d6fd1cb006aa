// Package eventtime reads the times that records carry.
//
// How a text is read decides what joins, so it is a stored format. What earlier
// versions read differently is in v1.go and v2.go.
package eventtime

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/version"
)

// MaxAhead is how far past its arrival a record may be dated.
const MaxAhead = time.Hour

// Times in this range, plus or minus any wait, fit 64 bits of nanoseconds.
var (
	earliest = time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)
	latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

var (
	errRange    = errors.New("is not between the years 1700 and 2200")
	errAnyYear  = errors.New("is not between the years 1 and 9999")
	errSpelling = errors.New(`is not a Unix time or a date with the year first: say how to read it with time_format, such as "%d/%m/%Y" or "%m/%d/%Y"`)
)

// Parser reads the times of one source. The zero Parser suits a source with neither time_format nor
// time_zone.
type Parser struct {
	Format Format
	Zone   Zone
}

// Parse reads the text of a time field. If p has a format, the usual spellings are not tried, so
// that all values of a field are read in the same way.
//
// arrival may be zero. An error's text completes a sentence that starts "the time X".
func (p *Parser) Parse(text []byte, arrival time.Time, rules version.Number) (time.Time, error) {
	if nanos, step := usualUnix(text); step != 0 {
		if p.Format.text == "" {
			return time.Unix(0, nanos), nil
		} else if u := p.Format.unit; u != nil && u.step == step && u.epoch == 0 {
			return time.Unix(0, nanos).UTC(), nil
		}
	}
	text = bytes.TrimSpace(text)
	if len(text) > jsonscan.MaxNumberLength {
		return time.Time{}, p.misfit()
	}
	switch t, err := p.parse(text, arrival, rules); {
	case err != nil:
		return time.Time{}, err
	case !inRange(t):
		return time.Time{}, errRange
	default:
		return t, nil
	}
}

// ParseAnyYear is [Parser.Parse] that also reads the years up to 9999 and back to 1, which
// databases write for "for ever" and "since always". The result may not fit Unix nanoseconds.
func (p *Parser) ParseAnyYear(text []byte, arrival time.Time, rules version.Number) (time.Time, error) {
	t, err := p.Parse(text, arrival, rules)
	if !errors.Is(err, errRange) || !readsAnyYear(rules) {
		return t, err
	}
	text = bytes.TrimSpace(text)
	if _, _, _, bare := splitNumber(text); bare && p.Format.text == "" {
		return t, err // a bare number's unit is guessed from its size, which works only within the usual range
	}
	// An offset may move the first and the last day into the next year.
	if t, _ = p.parse(text, arrival, rules); t.Year() < 0 || t.Year() > 10000 {
		return time.Time{}, errAnyYear
	}
	return t, nil
}

// Clamp returns the nearest time that [Parser.Parse] could give.
func Clamp(t time.Time) time.Time {
	switch {
	case t.Before(earliest):
		return earliest
	case !t.Before(latest):
		return latest.Add(-time.Nanosecond)
	}
	return t
}

func (p *Parser) parse(text []byte, arrival time.Time, rules version.Number) (time.Time, error) {
	if p.Format.text == "" {
		if t, step, ok := parseBySize(text); ok {
			return t, checkUnit(text, t, step, arrival, rules)
		}
	}
	switch {
	case byV1(rules):
		return p.parseV1(text)
	case p.Format.unit != nil:
		if t, ok := p.Format.unit.parse(text, p.Zone); ok {
			return t, nil
		}
		return time.Time{}, p.misfit()
	case p.Format.text != "":
		return p.parsePattern(string(text), arrival)
	}
	switch t, local, ok := parseCalendar(text); {
	case ok && local:
		return p.Zone.at(t), nil
	case ok:
		return t, nil
	}
	return parseSpelling(string(text), p.Zone)
}

// misfit is the error of a text that is not written as the source's times are.
func (p *Parser) misfit() error {
	if p.Format.text == "" {
		return errSpelling
	}
	return fmt.Errorf("does not fit time_format %q", p.Format.text)
}

func inRange(t time.Time) bool { return !t.Before(earliest) && t.Before(latest) }
