package debezium

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// wrapped returns an insert of a row whose column x has a schema, which lacks its braces.
func wrapped(schema, x string) []byte {
	row := `"type":"struct","fields":[{"type":"int32","field":"id"},{` + schema + `,"field":"x"}]`
	return fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{%s,"field":"before"},{%[1]s,"field":"after"},{"type":"string","field":"op"}]},`+
		`"payload":{"before":null,"after":{"id":7,"x":%s},"source":{"ts_ms":1},"op":"c"}}`, row, x)
}

func named(typeName, name string) string { return fmt.Sprintf(`"type":%q,"name":%q`, typeName, name) }

func decimal(scale int) string {
	return named("bytes", decimalName) + fmt.Sprintf(`,"parameters":{"scale":"%d","connect.decimal.precision":"10"}`, scale)
}

func arrayOf(items string) string { return `"type":"array","items":{` + items + `}` }

// byteArray is the placeholder in an array of numbers.
func byteArray(format string) string {
	var elements []string
	for _, b := range []byte(Unavailable) {
		elements = append(elements, fmt.Sprintf(format, b))
	}
	return "[" + strings.Join(elements, ",") + "]"
}

const dbz, connect = "io.debezium.", "org.apache.kafka.connect.data."

// An empty want is the value as it was sent.
var values = []struct{ schema, sent, want string }{
	{decimal(2), `"B88="`, `19.99`},
	{decimal(2), `"+DE="`, `-19.99`},
	{decimal(2), `"AA=="`, `0.00`},
	{decimal(4), `"\/w=="`, `-0.0001`},
	{decimal(0), `"AP//////////"`, `18446744073709551615`},
	{decimal(-2), `"B88="`, `199900`},
	{decimal(-2), `"AA=="`, `0`},
	{decimal(5000), `"B88="`, `1999e-5000`},
	{decimal(2), `19.99`, ``},
	{decimal(2), `null`, ``},
	{named("struct", dbz+"data.VariableScaleDecimal"), `{"scale":3,"value":"B88="}`, `1.999`},
	{arrayOf(decimal(1)), `["B88=",null]`, `[199.9,null]`},

	{named("int32", dbz+"time.Date"), `18460`, `"2020-07-17"`},
	{named("int32", connect+"Date"), `-1`, `"1969-12-31"`},
	{named("string", dbz+"time.IsoDate"), `"2020-07-17Z"`, `"2020-07-17"`},
	{named("int32", dbz+"time.Time"), `64822000`, `"18:00:22"`},
	{named("int32", connect+"Time"), `64822120`, `"18:00:22.12"`},
	{named("int64", dbz+"time.MicroTime"), `86400000000`, `"24:00:00"`},
	{named("int64", dbz+"time.MicroTime"), `-3020399000001`, `"-838:59:59.000001"`},
	{named("int64", dbz+"time.NanoTime"), `1`, `"00:00:00.000000001"`},
	{named("string", dbz+"time.IsoTime"), `"18:00:22.500Z"`, `"18:00:22.5"`},
	{named("int64", dbz+"time.Timestamp"), `1595008822000`, `"2020-07-17T18:00:22Z"`},
	{named("int64", connect+"Timestamp"), `-1`, `"1969-12-31T23:59:59.999Z"`},
	{named("int64", dbz+"time.MicroTimestamp"), `1529507596945104`, `"2018-06-20T15:13:16.945104Z"`},
	{named("int64", dbz+"time.MicroTimestamp"), `253402300799000000`, forEver},
	{named("int64", dbz+"time.MicroTimestamp"), `9223372036825200000`, forEver},
	{named("int64", dbz+"time.Timestamp"), `-9223372036832400000`, sinceAlways},
	{named("int64", dbz+"time.NanoTimestamp"), `1595008822000000100`, `"2020-07-17T18:00:22.0000001Z"`},
	{named("string", dbz+"time.ZonedTimestamp"), `"2020-07-17T20:00:22.120000+02:00"`, `"2020-07-17T18:00:22.12Z"`},
	{named("string", dbz+"time.ZonedTimestamp"), `"infinity"`, forEver},
	{named("string", dbz+"time.ZonedTimestamp"), `"+10000-01-01T00:00:00Z"`, ``},
	{named("string", dbz+"time.IsoTimestamp"), `"2020-07-17T18:00:22"`, `"2020-07-17T18:00:22Z"`},

	{named("string", dbz+"time.ZonedTime"), `"13:51:30Z"`, ``},
	{named("string", dbz+"time.Interval"), `"P1Y2M3DT4H5M6.78S"`, ``},
	{named("int64", dbz+"time.MicroDuration"), `1000000`, ``},
	{named("int32", dbz+"time.Year"), `2020`, ``},
	{named("string", dbz+"data.Json"), `"{\"a\":1}"`, ``},
	{named("string", dbz+"data.Xml"), `"<a/>"`, ``},
	{named("string", dbz+"data.Uuid"), `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, ``},
	{named("string", dbz+"data.Enum"), `"a"`, ``},
	{named("string", dbz+"data.EnumSet"), `"a,b"`, ``},
	{named("string", dbz+"data.Ltree"), `"a.b"`, ``},
	{named("bytes", dbz+"data.Bits"), `"BQ=="`, ``},
	{named("struct", dbz+"data.geometry.Point"), `{"x":1.5,"y":2,"wkb":"AQ==","srid":null}`, ``},
	{named("array", dbz+"data.FloatVector") + `,"items":{"type":"float"}`, `[1.5,2]`, ``},
	{`"type":"map","keys":{"type":"string"},"values":{"type":"string"}`, `{"é\"":"b","c":null}`, ``},
	{`"type":"double"`, `"NaN"`, ``},
	{`"type":"int64"`, `9223372036854775807`, ``},
	{arrayOf(`"type":"int32"`), `[]`, ``},
	{arrayOf(`"type":"int32"`), `[95,95]`, ``},
	{arrayOf(`"type":"string"`), `[` + unavailable + `,"more"]`, ``},

	{`"type":"string"`, unavailable, unavailable},
	{`"type":"bytes"`, `"` + base64.StdEncoding.EncodeToString([]byte(Unavailable)) + `"`, unavailable},
	{decimal(2), `"` + base64.StdEncoding.EncodeToString([]byte(Unavailable)) + `"`, unavailable},
	{arrayOf(`"type":"string"`), `[` + unavailable + `]`, unavailable},
	{arrayOf(named("int64", dbz+"time.MicroTimestamp")), byteArray("%d"), unavailable},
	{arrayOf(`"type":"double"`), byteArray("%d.0"), unavailable},
	{`"type":"map"`, `{` + unavailable + `:` + unavailable + `}`, unavailable},
}

func TestValuesByTheirSchema(t *testing.T) {
	d := NewDecoder()
	for _, c := range values {
		if c.want == "" {
			c.want = c.sent
		}
		event, err := d.Decode(wrapped(c.schema, c.sent))
		if want := `{"id":7,"x":` + c.want + `}`; err != nil || string(event.After) != want {
			t.Errorf("%s as {%s} gives %s and error %v, want %s", c.sent, c.schema, event.After, err, want)
		}
	}
}

func TestDecimalsAreExact(t *testing.T) {
	d, random := NewDecoder(), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		raw, scale := make([]byte, 1+random.IntN(20)), random.IntN(120)-60
		unscaled := new(big.Int)
		for i := range raw {
			raw[i] = byte(random.Uint32())
			digit := int64(raw[i])
			if i == 0 {
				digit = int64(int8(raw[i]))
			}
			unscaled.Add(unscaled.Lsh(unscaled, 8), big.NewInt(digit))
		}
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", unscaled, -scale))
		event, err := d.Decode(wrapped(decimal(scale), `"`+base64.StdEncoding.EncodeToString(raw)+`"`))
		got, ok := new(big.Rat).SetString(string(member(event.After, "x")))
		if err != nil || !ok || got.Cmp(want) != 0 {
			t.Fatalf("%x of scale %d gives %s and error %v, want %v", raw, scale, event.After, err, want)
		}
	}
}

var kinds = map[string]Op{
	`{"op":"c","after":{}}`:                               Create,
	"\xef\xbb\xbf{\n\"op\": \"r\",\n\"after\": {\n}\n}\n": Read,
	`{"schema":null,"payload":{"op":"u","after":{}}}`:     Update,
	`{"op":"d","before":{"id":1},"after":null}`:           Delete,
	`{"op":"t"}`: Truncate,
	`{"op":"m","message":{"prefix":"a","content":"Ymfy"}}`: Message,
	``:                                    Tombstone,
	`null`:                                Tombstone,
	`{"schema":null,"payload":null}`:      Tombstone,
	`{"ts_ms":1}`:                         Heartbeat,
	`{"schema":{},"payload":{"ts_ms":1}}`: Heartbeat,
	`{"source":{},"databaseName":"shop","ddl":"DROP TABLE a"}`:   SchemaChange,
	`{"status":"BEGIN","id":"5:1","event_count":null,"ts_ms":1}`: Transaction,
}

func TestKindsOfEvent(t *testing.T) {
	d := NewDecoder()
	for body, want := range kinds {
		if event, err := d.Decode([]byte(body)); err != nil || event.Op != want {
			t.Errorf("%q is %q with error %v, want %q", body, event.Op, err, want)
		}
	}
}

var faults = map[string]string{
	`{"id":1,"ts_ms":5}`:         `it has no field "op"`,
	`{}`:                         `it has no field "op"`,
	`{"status":"END"}`:           `it has no field "op"`,
	`{"op":"x"}`:                 `"op" is "x"`,
	`{"op":"c"}`:                 `no field "after"`,
	`{"op":"u","after":"{}"}`:    `"after" is "{}"`,
	`{"op":"u","before":1}`:      `"before" is 1`,
	`{"op":"d","before":null}`:   `REPLICA IDENTITY FULL`,
	`{"schema":{},"payload":[]}`: `"payload" is []`,
	`{"op":"c","after":{}`:       `JSON`,
	`{"schema":7,"payload":{"op":"c","after":{}}}`:                     `"schema" is 7`,
	string(wrapped(named("bytes", decimalName), `"AA=="`)):             `the decimal "after.x" the scale ""`,
	string(wrapped(decimal(2), `"19.99"`)):                             `"after.x" is "19.99", but the event's schema says that it is a decimal in base64`,
	string(wrapped(decimal(2), `""`)):                                  `"after.x" is ""`,
	string(wrapped(named("int32", dbz+"time.Date"), `"2020-07-17"`)):   `"after.x" is "2020-07-17"`,
	string(wrapped(named("int64", dbz+"time.Time"), `9000000000000`)):  `"after.x" is 9000000000000`,
	string(wrapped(named("string", dbz+"time.ZonedTimestamp"), `"x"`)): `"after.x" is "x"`,
	string(wrapped(arrayOf(`"type":"int32"`), `[1,1.5]`)):              `"after.x.1" is 1.5, but the event's schema says that it is of type int32`,
	string(wrapped(`"type":"string"`, `true`)):                         `"after.x" is true`,
}

func TestFaultsNameTheField(t *testing.T) {
	d := NewDecoder()
	for body, want := range faults {
		if _, err := d.Decode([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want one with %s", body, err, want)
		}
	}
}

func TestEachSchemaIsParsedOnce(t *testing.T) {
	d := NewDecoder()
	for i := range 1000 {
		if _, err := d.Decode(wrapped(decimal(i%10), `"B88="`)); err != nil {
			t.Fatal(err)
		}
	}
	if d.schemas.parses != 10 {
		t.Errorf("10 schemas were parsed %d times", d.schemas.parses)
	}
}

func TestSchemaCacheIsBounded(t *testing.T) {
	var cache schemaCache
	for i := range 50 {
		if _, err := cache.get(fmt.Appendf(nil, `{"doc":"%0*d"}`, maxCachedSchemas/20, i)); err != nil {
			t.Fatal(err)
		}
	}
	size := 0
	for text := range cache.byText {
		size += len(text)
	}
	if size != cache.size || size > maxCachedSchemas || len(cache.byText) != 19 {
		t.Errorf("the cache has %d schemas of %d bytes, and counts %d", len(cache.byText), size, cache.size)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range values {
		f.Add(wrapped(c.schema, c.sent))
	}
	for body := range kinds {
		f.Add([]byte(body))
	}
	for body := range faults {
		f.Add([]byte(body))
	}
	used := NewDecoder()
	f.Fuzz(func(t *testing.T, body []byte) {
		event, err := used.Decode(body)
		if fresh, freshErr := NewDecoder().Decode(body); fmt.Sprintf("%s %v", fresh, freshErr) != fmt.Sprintf("%s %v", event, err) {
			t.Fatalf("a new decoder gives %s and %v, and a used one %s and %v", fresh, freshErr, event, err)
		}
		if event.Op == "" && err == nil || event.Op.Writes() != (event.After != nil) || event.Op == Delete && event.Before == nil {
			t.Fatalf("the event is %s, with error %v", event, err)
		}
		completed := AppendCompleted(nil, event.After, event.Before)
		for _, part := range [][]byte{event.Before, event.After, event.Source, completed} {
			if part != nil && (!json.Valid(part) || part[0] != '{' || strings.Contains(string(part), "\n")) {
				t.Fatalf("%q is not an object on one line", part)
			}
		}
		for _, column := range UnavailableColumns(completed) {
			if was := member(event.Before, column); was != nil && string(was) != unavailable {
				t.Fatalf("%s still lacks %s, which %s has", completed, column, event.Before)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	var fields, row []string
	for i, c := range values[:30] {
		fields, row = append(fields, fmt.Sprintf(`{%s,"optional":true,"field":"c%d"}`, c.schema, i)), append(row, fmt.Sprintf(`"c%d":%s`, i, c.sent))
	}
	payload := `{"before":null,"after":{` + strings.Join(row, ",") + `},"op":"c"}`
	withSchema := fmt.Sprintf(`{"schema":{"fields":[{"type":"struct","fields":[%s],"field":"before"},{"type":"struct","fields":[%[1]s],"field":"after"}]},"payload":%s}`,
		strings.Join(fields, ","), payload)
	for _, c := range []struct {
		name, body string
		forget     bool
	}{{"bare", payload, false}, {"schema", withSchema, false}, {"schema parsed each time", withSchema, true}} {
		b.Run(c.name, func(b *testing.B) {
			d, body := NewDecoder(), []byte(c.body)
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if c.forget {
					clear(d.schemas.byText)
					d.schemas.size = 0
				}
				if _, err := d.Decode(body); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(d.schemas.parses), "parses")
		})
	}
}
