// Package eventtime reads the times that records carry.
//
// How a text is read decides what joins, so it is a stored format: what the
// first rules refuse is read only from [format.Second] on.
package eventtime

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/format"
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
	errSpelling = errors.New(`is not a Unix time or a date with the year first: say how to read it with time_format, such as "%d/%m/%Y" or "%m/%d/%Y"`)
)

// Parser reads the times of one source. The zero Parser is that of a source with
// neither time_format nor time_zone.
type Parser struct {
	Format Format
	Zone   Zone
}

// Parse reads the text of a time field. With a format, the usual spellings are
// not tried: one reading of a field is never mixed with another.
//
// Arrival may be zero. The [Doubt] is nil but for a number that is likely to be
// misread. An error's text goes on from "the time X".
func (p *Parser) Parse(text []byte, arrival time.Time, rules format.Version) (time.Time, *Doubt, error) {
	if nanos, step := usualUnix(text); step != 0 {
		if p.Format.text == "" {
			return time.Unix(0, nanos), nil, nil
		} else if u := p.Format.unit; u != nil && u.step == step && u.epoch == 0 {
			return time.Unix(0, nanos).UTC(), nil, nil
		}
	}
	text = bytes.TrimSpace(text)
	if len(text) > jsonscan.MaxNumberLength {
		return time.Time{}, nil, p.misfit()
	}
	if p.Format.text == "" {
		if t, unit, ok := parseBySize(text); ok {
			if beyondDoubt(t) {
				return t, nil, nil
			}
			return judge(text, t, unit, arrival)
		}
	}
	t, err := p.parse(text, arrival, rules)
	if err == nil && !inRange(t) {
		return time.Time{}, nil, errRange
	}
	if err != nil && rules < format.Second {
		if t, later := p.parse(text, arrival, format.Second); later == nil && inRange(t) {
			err = fmt.Errorf("%w; the newest rules read it as it is, and worker apply raises the join to them", err)
		}
	}
	return t, nil, err
}

func (p *Parser) parse(text []byte, arrival time.Time, rules format.Version) (time.Time, error) {
	switch {
	case p.Format.unit != nil:
		if t, ok := p.Format.unit.parse(text, p.Zone); ok {
			return t, nil
		}
		return time.Time{}, p.misfit()
	case p.Format.text != "":
		return p.parsePattern(string(text), arrival, rules)
	}
	switch t, local, ok := parseCalendar(text); {
	case ok && local:
		return p.Zone.at(t), nil
	case ok:
		return t, nil
	case rules < format.Second:
		return time.Time{}, errSpelling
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
