package debezium

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// logicalType is one whose values are of no use as they are sent.
type logicalType struct {
	description string
	// appendValue reports false if the value is not of the type.
	appendValue func(dst, value []byte, s *schema) ([]byte, bool)
}

const decimalName = "org.apache.kafka.connect.data.Decimal"

// logicalTypes leaves out those whose values stay as they are sent: Json, Xml, Uuid, Enum, EnumSet,
// Ltree, Bits, Year, ZonedTime, Interval, MicroDuration, and the geometries and vectors.
var logicalTypes = map[string]*logicalType{
	decimalName:                             {"a decimal in base64", appendFixedDecimal},
	"io.debezium.data.VariableScaleDecimal": {"a decimal, as its scale and its value in base64", appendVariableDecimal},

	"org.apache.kafka.connect.data.Date": {"a date, as a number of days", appendDate},
	"io.debezium.time.Date":              {"a date, as a number of days", appendDate},
	"io.debezium.time.IsoDate":           {"a date in ISO 8601", isoText("2006-01-02Z", time.DateOnly)},

	"org.apache.kafka.connect.data.Time": {"a time of day, as a number of milliseconds", timeOfDay(time.Millisecond)},
	"io.debezium.time.Time":              {"a time of day, as a number of milliseconds", timeOfDay(time.Millisecond)},
	"io.debezium.time.MicroTime":         {"a time of day, as a number of microseconds", timeOfDay(time.Microsecond)},
	"io.debezium.time.NanoTime":          {"a time of day, as a number of nanoseconds", timeOfDay(time.Nanosecond)},
	"io.debezium.time.IsoTime":           {"a time of day in ISO 8601", isoText("15:04:05Z", "15:04:05.999999999")},

	"org.apache.kafka.connect.data.Timestamp": {"a timestamp, as a number of milliseconds", timestamp(time.Millisecond)},
	"io.debezium.time.Timestamp":              {"a timestamp, as a number of milliseconds", timestamp(time.Millisecond)},
	"io.debezium.time.MicroTimestamp":         {"a timestamp, as a number of microseconds", timestamp(time.Microsecond)},
	"io.debezium.time.NanoTimestamp":          {"a timestamp, as a number of nanoseconds", timestamp(time.Nanosecond)},
	"io.debezium.time.ZonedTimestamp":         {"a timestamp in ISO 8601", appendZonedTimestamp},
	"io.debezium.time.IsoTimestamp":           {"a timestamp in ISO 8601", appendZonedTimestamp},
}

func appendFixedDecimal(dst, value []byte, s *schema) ([]byte, bool) {
	if isNumber(value) { // the converter's decimal.format is NUMERIC
		return append(dst, value...), true
	}
	return appendDecimal(dst, value, int64(s.scale))
}

func appendVariableDecimal(dst, value []byte, _ *schema) ([]byte, bool) {
	scale, ok := integer(member(value, "scale"))
	if !ok || scale < math.MinInt32 || scale > math.MaxInt32 {
		return dst, false
	}
	return appendDecimal(dst, member(value, "value"), scale)
}

const (
	// maxDecimalSize is how many bytes a decimal may have. PostgreSQL's longest takes 61 kB.
	maxDecimalSize = 64 << 10
	// mostZeros is how many zeros a scale may add. A number that needs more gets an exponent.
	mostZeros = 40
)

// appendDecimal takes the digits as a big-endian two's complement integer in base64.
func appendDecimal(dst, quoted []byte, scale int64) ([]byte, bool) {
	if len(quoted) == 0 || quoted[0] != '"' {
		return dst, false
	}
	var text, decoded, written [48]byte // room for the usual sizes
	raw, err := base64.StdEncoding.AppendDecode(decoded[:0], jsonscan.AppendText(text[:0], quoted))
	if err != nil || len(raw) == 0 || len(raw) > maxDecimalSize {
		return dst, false
	}
	digits, negative := bytes.CutPrefix(appendTwosComplement(written[:0], raw), []byte("-"))
	if negative {
		dst = append(dst, '-')
	}
	switch whole := int64(len(digits)) - scale; {
	case scale == 0 || scale < 0 && string(digits) == "0":
		return append(dst, digits...), true
	case scale < -mostZeros || whole < -mostZeros:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), -scale, 10), true
	case scale < 0:
		return append(append(dst, digits...), strings.Repeat("0", int(-scale))...), true
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), true
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", int(-whole))...), digits...), true
	}
}

func appendTwosComplement(dst, raw []byte) []byte {
	if len(raw) <= 8 {
		n := int64(int8(raw[0]))
		for _, b := range raw[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n.Append(dst, 10)
}

func appendTime(dst []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), layout), '"')
}

func appendDate(dst, value []byte, _ *schema) ([]byte, bool) {
	days, ok := integer(value)
	if !ok || days < math.MinInt32 || days > math.MaxInt32 {
		return dst, false
	}
	return appendTime(dst, time.Unix(days*24*60*60, 0), time.DateOnly), true
}

// timeOfDay also writes those of MySQL, which go from -838:59:59 to 838:59:59.
func timeOfDay(unit time.Duration) func(dst, value []byte, _ *schema) ([]byte, bool) {
	limit := int64(1000 * time.Hour / unit)
	return func(dst, value []byte, _ *schema) ([]byte, bool) {
		n, ok := integer(value)
		if !ok || n <= -limit || n >= limit {
			return dst, false
		}
		if dst = append(dst, '"'); n < 0 {
			dst = append(dst, '-')
		}
		since := (time.Duration(n) * unit).Abs()
		dst = fmt.Appendf(dst, "%02d", int(since/time.Hour))
		return append(time.Time{}.Add(since).AppendFormat(dst, ":04:05.999999999"), '"'), true
	}
}

// PostgreSQL's infinite timestamps are sent as these numbers, whatever the unit. They become
// the dates that jetjoin takes as "for ever" and "since always".
const (
	infinity, minusInfinity = 9223372036825200000, -9223372036832400000
	forEver, sinceAlways    = `"9999-12-31T23:59:59Z"`, `"0001-01-01T00:00:00Z"`
)

func timestamp(unit time.Duration) func(dst, value []byte, _ *schema) ([]byte, bool) {
	perSecond := int64(time.Second / unit)
	return func(dst, value []byte, _ *schema) ([]byte, bool) {
		switch n, ok := integer(value); {
		case !ok:
			return dst, false
		case n >= infinity:
			return append(dst, forEver...), true
		case n <= minusInfinity:
			return append(dst, sinceAlways...), true
		default:
			return appendTime(dst, time.Unix(n/perSecond, n%perSecond*int64(unit)), time.RFC3339Nano), true
		}
	}
}

func appendZonedTimestamp(dst, value []byte, _ *schema) ([]byte, bool) {
	switch string(value) {
	case `"infinity"`:
		return append(dst, forEver...), true
	case `"-infinity"`:
		return append(dst, sinceAlways...), true
	}
	return appendISO(dst, value, time.RFC3339, time.RFC3339Nano)
}

func isoText(sent, written string) func(dst, value []byte, _ *schema) ([]byte, bool) {
	return func(dst, value []byte, _ *schema) ([]byte, bool) { return appendISO(dst, value, sent, written) }
}

// appendISO leaves a year with a sign as it is: RFC 3339 has no form for it.
func appendISO(dst, value []byte, sent, written string) ([]byte, bool) {
	if value[0] != '"' {
		return dst, false
	}
	if value[1] == '+' || value[1] == '-' {
		return append(dst, value...), true
	}
	t, err := time.Parse(sent, string(value[1:len(value)-1]))
	if err != nil { // the zone may be left out, and is then UTC
		t, err = time.Parse(sent, string(value[1:len(value)-1])+"Z")
	}
	return appendTime(dst, t, written), err == nil
}
