package eventtime

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// Format is a time_format: a named unit or a strftime pattern. The zero Format
// reads the usual spellings.
type Format struct {
	text string
	unit *unit

	// Of a pattern:
	yearless bool
	offset   bool // it has %z
	absolute bool // it gives an instant, not a reading of the wall clock
}

// supported are the letters of the directives that a pattern may have.
const supported = "YyCGgmBbhdejAawuVUWHkIlPpMSfsZztn%c+vrFDxTXR"

// directive also matches the flags and widths of other dialects, to name them.
var directive = regexp.MustCompile(`(?s)%[-_^#.:0-9]*[EO]?.?`)

// ParseFormat checks a time_format. An error's text completes a sentence that starts "time_format
// X".
func ParseFormat(text string) (Format, error) {
	f := Format{text: text, unit: unitNamed(text)}
	if text == "" || f.unit != nil {
		return f, nil
	}
	var used strings.Builder
	for _, d := range directive.FindAllString(text, -1) {
		if d == "%:z" || d == "%::z" || d == "%:::z" {
			d = "%z"
		}
		if len(d) != 2 || !strings.Contains(supported, d[1:]) {
			return f, fmt.Errorf("has %s, which is not supported: %s", d, insteadOf(d))
		}
		used.WriteString(d[1:])
	}
	letters := used.String()
	f.offset, f.absolute = strings.Contains(letters, "z"), strings.ContainsAny(letters, "zZs+")
	if t, ok := readSample(text); ok && t.Year() == sample.Year() {
		return f, nil
	}
	if t, ok := readSample(yearPrefix + text); ok && t.YearDay() == sample.YearDay() && !strings.ContainsAny(letters, "YyCGg") {
		f.yearless = true
		return f, nil
	}
	names := make([]string, len(units))
	for i, u := range units {
		names[i] = u.name
	}
	return f, fmt.Errorf(`cannot read a date: use a strftime pattern with the year in it, such as "%%d/%%m/%%Y %%H:%%M:%%S", or at least the month and day; or one of %s`,
		strings.Join(names, ", "))
}

var sample = time.Date(2024, 11, 23, 10, 20, 30, 0, time.UTC)

// readSample writes the sample time by a pattern and reads it back, to show which parts of a time
// the pattern keeps.
func readSample(pattern string) (time.Time, bool) {
	return strptime(timefmt.Format(sample, pattern), pattern)
}

func insteadOf(directive string) string {
	switch letter := directive[len(directive)-1:]; {
	case letter == "f" || letter == "L" || letter == "N":
		return "write %f for a fraction of a second, as in %S.%f"
	case letter == "%":
		return "write %% for a percent sign"
	case strings.Contains(supported, letter):
		return "write %" + letter + ", which needs no flag or width"
	}
	return "the directives are %" + strings.Join(strings.Split(supported, ""), " %")
}

// String says in words how times are read.
func (f Format) String() string {
	switch {
	case f.unit != nil:
		return f.unit.words
	case f.yearless:
		return fmt.Sprintf("%q in the year nearest to its arrival", f.text)
	case f.text != "":
		return fmt.Sprintf("%q", f.text)
	}
	return "any usual spelling"
}
