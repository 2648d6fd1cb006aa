package eventtime

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

const day = 24 * time.Hour

// unit is a named time_format: a count of steps since an epoch.
type unit struct {
	name  string
	words string // for messages
	step  time.Duration
	epoch int64 // in Unix seconds
	local bool  // it counts on the wall clock, so time_zone applies
}

var units = []unit{
	{name: "unix_days", words: "days since 1970", step: day},
	{name: "unix_s", words: "Unix seconds", step: time.Second},
	{name: "unix_ms", words: "Unix milliseconds", step: time.Millisecond},
	{name: "unix_us", words: "Unix microseconds", step: time.Microsecond},
	{name: "unix_ns", words: "Unix nanoseconds", step: time.Nanosecond},
	{name: "dotnet_ticks", words: ".NET ticks", step: 100, epoch: newYear(1), local: true},
	{name: "filetime", words: "a Windows FILETIME", step: 100, epoch: newYear(1601)},
	{name: "excel_days", words: "a spreadsheet's day number", step: day, epoch: newYear(1900) - 2*86400, local: true},
}

func newYear(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() }

// unitNamed returns nil for a name that is no unit's.
func unitNamed(name string) *unit {
	if i := slices.IndexFunc(units, func(u unit) bool { return u.name == name }); i >= 0 {
		return &units[i]
	}
	return nil
}

// splitNumber reads a plain decimal with up to 19 digits before its point.
func splitNumber(text []byte) (count uint64, fraction []byte, negative, ok bool) {
	text, negative = bytes.CutPrefix(text, []byte("-"))
	whole := text[:jsonscan.LeadingDigits(text)]
	fraction, _ = bytes.CutPrefix(text[len(whole):], []byte("."))
	if len(whole) == 0 || len(whole) > 19 || !jsonscan.AllDigits(fraction) {
		return 0, nil, false, false
	}
	for _, digit := range whole {
		count = count*10 + uint64(digit-'0')
	}
	return count, fraction, negative, true
}

// usualUnix is a short cut for whole seconds, milliseconds or microseconds from 2001 to 2033,
// which are never ambiguous. For any other text the step is zero.
func usualUnix(text []byte) (nanos int64, step time.Duration) {
	switch len(text) {
	case 10:
		step = time.Second
	case 13:
		step = time.Millisecond
	case 16:
		step = time.Microsecond
	default:
		return 0, 0
	}
	const zeros = 0x3030303030303030
	// The two 8-byte loads overlap. The shift drops the digits of high that low has too.
	high := (binary.LittleEndian.Uint64(text) ^ zeros) << (8 * uint(16-len(text)) & 63)
	low := binary.LittleEndian.Uint64(text[len(text)-8:]) ^ zeros
	const past9, highBits = 0x7676767676767676, 0x8080808080808080
	if text[0] != '1' || (high|(high+past9)|low|(low+past9))&highBits != 0 {
		return 0, 0
	}
	return int64(eightDigits(high)*1e8+eightDigits(low)) * int64(step), step
}

// eightDigits converts eight digits to a number. w has one digit in each byte, with the first digit
// in the lowest byte. Neighbouring digits are combined into pairs, then into fours, then into the
// result.
func eightDigits(w uint64) uint64 {
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff
}

// parseBySize reads seconds, milliseconds, microseconds or nanoseconds since
// 1970, and says which. Up to 11 digits are seconds, and each 3 more the next smaller unit.
func parseBySize(text []byte) (time.Time, time.Duration, bool) {
	count, fraction, negative, ok := splitNumber(text)
	if !ok {
		return time.Time{}, 0, false
	}
	step := uint64(time.Second)
	for limit := uint64(1e11); count >= limit && step > 1; limit *= 1000 {
		step /= 1000
	}
	overflow, nanos := bits.Mul64(count, step)
	if overflow != 0 || nanos > math.MaxInt64-step {
		return latest, time.Duration(step), !negative
	}
	place := step
	for _, digit := range fraction {
		place /= 10
		nanos += uint64(digit-'0') * place
	}
	if negative {
		return time.Unix(0, -int64(nanos)), time.Duration(step), true
	}
	return time.Unix(0, int64(nanos)), time.Duration(step), true
}

func (u *unit) parse(text []byte, zone Zone) (time.Time, bool) {
	count, fraction, negative, ok := splitNumber(text)
	if !ok {
		return time.Time{}, false
	}
	high, low := bits.Mul64(count, uint64(u.step))
	if high > 1000 { // half a million years
		return time.Unix(newYear(500_000), 0), true
	}
	whole, rest := bits.Div64(high, low, uint64(time.Second))
	var part time.Duration
	for _, digit := range slices.Backward(fraction) {
		part = (part + time.Duration(digit-'0')*u.step) / 10
	}
	// A count of days is written from a float, in which 10:00 may come out slightly early or late.
	if u.step == day {
		part = part.Round(time.Millisecond)
	}
	seconds, nanos := int64(whole), int64(rest)+int64(part)
	if negative {
		seconds, nanos = -seconds, -nanos
	}
	t := time.Unix(u.epoch+seconds, nanos).UTC()
	if u.local {
		t = zone.at(t)
	}
	return t, true
}
