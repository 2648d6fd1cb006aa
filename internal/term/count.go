package term

import (
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count writes a number with commas between the thousands: "1,234".
func Count(n uint64) string { return humanize.Comma(int64(n)) }

// CountOf writes a number and what it counts: "1 row", "1,234 rows".
func CountOf(n uint64, noun string) string {
	return Count(n) + " " + english.PluralWord(int(n), noun, "")
}
