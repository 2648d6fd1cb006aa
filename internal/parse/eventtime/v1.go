package eventtime

import (
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// byV1 reports whether a replay is of version 1, which had no named units or zones.
func byV1(rules version.Number) bool { return rules.UpTo(version.First) }

// parseV1 reads only dates with the year first, and patterns to the letter.
func (p *Parser) parseV1(text []byte) (time.Time, error) {
	if p.Format.text == "" {
		if t, ok := ParseCalendar(text); ok {
			return t, nil
		}
		return time.Time{}, errSpelling
	}
	t, ok := strptime(string(text), p.Format.text)
	if !ok || onlyNamed(t) && !strings.Contains(p.Format.text, "%z") {
		return time.Time{}, p.misfit()
	}
	return t, nil
}
