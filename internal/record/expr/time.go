package expr

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/version"
)

// timeCost is the work of reading or writing a time.
const timeCost = 32 * step

func usualSpelling(text []byte, rules version.Number) (time.Time, error) {
	return new(eventtime.Parser).ParseAnyYear(text, time.Time{}, rules)
}

// buildTime is time(value).
func buildTime(args []term) eval {
	read := args[0].readTime
	if read == nil {
		read = usualSpelling
	}
	return unary(func(m *machine, v Value) Value {
		if !v.isText() && !v.isNumber() {
			panic(failf("%s is not a time", describe(v)))
		}
		m.spend(timeCost)
		t, err := read(m.text(v), m.rules)
		if err != nil {
			panic(failf("the time %s %v", describe(v), err))
		}
		if nanos := t.UnixNano(); time.Unix(0, nanos).Equal(t) {
			return Seconds(nanos)
		}
		return addition.apply(m, decimal{coefficient: t.Unix()}.value(), Seconds(int64(t.Nanosecond())))
	})(args)
}

// The years that RFC 3339 can write, in Unix seconds.
var (
	year0     = decimal{coefficient: time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()}.value()
	year10000 = decimal{coefficient: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()}.value()
)

func (m *machine) rfc3339(v Value) Value {
	seconds, ok := m.asNumber(v)
	if !ok || m.compareNumbers(seconds, year0) < 0 || m.compareNumbers(seconds, year10000) >= 0 {
		panic(failf("%s is not Unix seconds in the years 0 to 9999: time(value) gives those", describe(v)))
	}
	m.spend(timeCost)
	whole := m.floor(seconds)
	nanos := m.floor(multiplication.apply(m, subtraction.apply(m, seconds, whole), integer(1e9)))
	t := time.Unix(m.whole(whole), m.whole(nanos)).UTC()
	start := len(m.bytes)
	m.bytes = t.AppendFormat(m.bytes, time.RFC3339Nano)
	return Text(m.finish(start))
}
