package clock

import (
	"math"
	"time"
)

// Inside an operator, times are nanoseconds since 1970.
const (
	Never   int64 = math.MinInt64 // before any time
	Forever int64 = math.MaxInt64 // after any time
)

// Nanos returns a time in nanoseconds since 1970, and 0 for the zero time.
func Nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// Time is the inverse of [Nanos]. It also returns the zero time for [Never].
func Time(nanos int64) time.Time {
	if nanos == 0 || nanos == Never {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// Format returns a time as dead letters show it.
func Format(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) }

// EarlierBy subtracts a duration from a time that may be [Never].
func EarlierBy(t, d int64) int64 { return max(t, Never+d) - d }

// Span is a stretch of time that includes both its ends.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Empty returns a span that has no time in it.
func Empty() Span { return Span{Forever, Never} }

// Always returns the span that has every time in it.
func Always() Span { return Span{Never, Forever} }

// Around returns the span of the times that are at most d from t.
func Around(t, d int64) Span { return Span{t - d, t + d} }

// Has reports whether a time is in the span.
func (s Span) Has(t int64) bool { return s.From <= t && t <= s.To }

// Overlaps reports whether two spans have a time in common.
func (s Span) Overlaps(other Span) bool { return s.From <= other.To && other.From <= s.To }

// Cover widens the span until it has both of two times.
func (s *Span) Cover(from, to int64) { s.From, s.To = min(s.From, from), max(s.To, to) }
