// Package capacity works out what memory, disk and JetStream storage a join needs at a given load.
package capacity

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Load is what a join file does not say.
type Load struct {
	Rate   Rate // of all the sources together or, in a view, of all the tables
	Size   Size // of a record, a table's entry and a row
	Memory Size // of one worker
	// Keys is how many entries each table has, and how many keys windows are kept for.
	Keys Count
}

// Rate is records a second. It is the value of a flag.
type Rate float64

// These limits are far beyond any real join. They keep every figure within the units that have a name.
const mostRate, mostSize, mostCount = 1e9, 1e13, 1e12

// Set reads a rate such as 2000/s, 5/m or 100/10s. A bare number is a rate a second.
func (r *Rate) Set(text string) error {
	count, per, divided := strings.Cut(text, "/")
	n, err := strconv.ParseFloat(count, 64)
	period := time.Second
	if divided && err == nil {
		if period, err = spec.ParseDuration(per); err != nil {
			period, err = spec.ParseDuration("1" + per)
		}
	}
	if n /= period.Seconds(); err != nil || !(n > 0 && n <= mostRate) {
		return errors.New("use a rate such as 2000/s, 50/m or 1000000/d, above zero and of at most a billion a second")
	}
	*r = Rate(n)
	return nil
}

func (r *Rate) String() string {
	if *r == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(*r), 'f', -1, 64) + "/s"
}

// Type names the flag's value in the help.
func (*Rate) Type() string { return "rate" }

// over returns how many records come in a time.
func (r *Rate) over(d time.Duration) float64 { return math.Ceil(float64(*r) * d.Seconds()) }

// Count is a number of keys. It is the value of a flag.
type Count float64

// Set reads a count such as 5000, 20k or 30M.
func (c *Count) Set(text string) error {
	n, err := strconv.ParseFloat(strings.NewReplacer("k", "e3", "M", "e6").Replace(text), 64)
	if err != nil || !(n >= 1 && n <= mostCount) {
		return errors.New("use a number such as 5000, 20k or 30M, from 1 to a trillion")
	}
	*c = Count(math.Round(n))
	return nil
}

func (c *Count) String() string { return strconv.FormatFloat(float64(*c), 'f', -1, 64) }

// Type names the flag's value in the help.
func (*Count) Type() string { return "number" }

// Size is a number of bytes. It is the value of a flag.
type Size float64

// Set reads a size such as 500B or 2GiB.
func (s *Size) Set(text string) error {
	// The parser drops commas, and would take 1,5GB for 15GB.
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > mostSize || strings.Contains(text, ",") {
		return errors.New("use a size such as 500B, 2kB or 4GiB, from 1B to 10TB")
	}
	*s = Size(n)
	return nil
}

func (s *Size) String() string {
	if *s == 0 {
		return ""
	}
	return strings.ReplaceAll(bytesText(float64(*s)), " ", "")
}

// Type names the flag's value in the help.
func (*Size) Type() string { return "size" }
