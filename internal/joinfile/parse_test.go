package joinfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const everySetting = `name: shop
key: id
match: all
timeout: 1d12h
lateness: 0
idle: 2m
max_waiting: 1GiB
shards: 3
replicas: 3
max_bytes: 2GB
keep: 0.5d
output: {max_age: 30d, pack: 100}
sources:
  orders:
    fields: [id, größe]
    time: at
    unmatched: drop
    from: orders.*
  payments:
    key: order
    optional: true
    time: paid
    time_format: "%d.%m.%Y"
    before: 0s
    types: {amount: number, final: bool}
    nulls: [NA, null]
    decimal: ","
    encoding: Shift_JIS
    from: {subject: pay.>, stream: PAY, start: 12h, create: true}
select: [größe, payments:amount as €]
`

func parse(t *testing.T, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return join
}

func TestParseReadsEverySetting(t *testing.T) {
	want := &spec.Spec{
		Name: "shop", Key: []string{"id"}, Select: []string{"größe", "payments:amount as €"},
		Match: spec.MatchAll, Timeout: 36 * time.Hour, Duplicates: spec.DuplicatesReject, Idle: 2 * time.Minute,
		MaxWaiting: 1 << 30, Shards: 3, Replicas: 3, MaxBytes: 2e9, Keep: 12 * time.Hour,
		Output: spec.Output{MaxAge: 30 * 24 * time.Hour, Pack: 100},
		Sources: []spec.Source{{
			Name: "orders", Fields: []string{"id", "größe"}, Key: []string{"id"}, Time: "at", Unmatched: spec.UnmatchedDrop,
			From: spec.From{Subject: "orders.*", Start: "all"},
		}, {
			Name: "payments", Key: []string{"order"}, Optional: true, Unmatched: spec.UnmatchedDead,
			Time: "paid", TimeFormat: "%d.%m.%Y", After: 36 * time.Hour,
			Types: map[string]string{"amount": "number", "final": "bool"}, Nulls: []string{"NA", "null"}, Decimal: ",",
			Encoding: "Shift_JIS",
			From:     spec.From{Subject: "pay.>", Stream: "PAY", Start: "12h", Create: true},
		}},
	}
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s %q", name, lineEnd), func(t *testing.T) {
				file, err := saved.NewEncoder().String(strings.ReplaceAll(everySetting, "\n", lineEnd))
				if err != nil {
					t.Fatal(err)
				}
				if got := parse(t, file); !reflect.DeepEqual(got, want) {
					t.Errorf("got  %+v\nwant %+v", got, want)
				}
			})
		}
	}
}

func TestParseFillsInDefaults(t *testing.T) {
	got := parse(t, "name: x\nsources: {a: {fields: [v, order, id]}, b: {fields: [id, order]}}")
	key := []string{"id", "order"}
	want := &spec.Spec{
		Name: "x", Key: key, KeyInferred: true, Match: spec.MatchOne, Timeout: 30 * time.Second, Retries: 2,
		Duplicates: spec.DuplicatesReject, Lateness: 5 * time.Second, Idle: time.Minute, Shards: 8,
		Keep: 24 * time.Hour, Output: spec.Output{MaxAge: 7 * 24 * time.Hour, Pack: 1},
		Sources: []spec.Source{
			{Name: "a", Fields: []string{"v", "order", "id"}, Key: key, Unmatched: spec.UnmatchedDead},
			{Name: "b", Fields: key, Key: key, Unmatched: spec.UnmatchedDead},
		},
	}
	if !reflect.DeepEqual(got, want) || got.WaitingLimit() != math.MaxInt64 || got.Wait(0) != 90*time.Second {
		t.Errorf("got  %+v, with room for %d bytes and a wait of %s\nwant %+v", got, got.WaitingLimit(), got.Wait(0), want)
	}
}

const (
	// toSources is three lines, after which sources follow.
	toSources = "name: x\nkey: id\nsources:\n"
	// sound is a whole join file of four lines.
	sound = "name: x\nsources:\n  a: {fields: [id, price, at]}\n  b: {fields: [id, paid]}\n"
)

var mistakes = []struct {
	file string
	line int
	says string
}{
	{"# nothing\n", 1, "the file is empty: it needs a name and sources"},
	{"id,age\n1,21\n", 1, "the file must hold entries of the form name: value"},
	{"name: x\nsources:\n\ta:\n", 3, "indent with spaces"},
	{sound + "---\nname: y\n", 5, "give each join its own file"},
	{sound + "name: y\n", 5, `"name" is already set on line 1`},
	{sound + "timout: 1s\n", 5, `unknown setting "timout": did you mean "timeout"?`},
	{"name: x\r\n\r\nShard: 2\r\n", 3, `did you mean "shards"?`},
	{sound + "output:\n  maxage: 1d\n", 6, `did you mean "max_age"?`},
	{toSources + "  a:\n  b:\n    optinal: true\n", 6, `did you mean "optional"?`},

	{"sources: {a: , b: }\n", 1, `the join has no name: add one`},
	{"\nname: my_join\n", 2, "letters, digits and -"},
	{toSources + "  - a\n  - b\n", 4, "sources must hold entries of the form name: value"},
	{toSources + "  a:\n  b.c:\n", 5, `source name "b.c" must be`},
	{toSources + manySources(65), 68, "the limit is 64"},

	{sound + "match: colect\n", 5, `did you mean "collect"?`},
	{sound + "shards: 0\n", 5, "use a whole number from 1 to 1024"},
	{sound + "shards:\n", 5, "shards needs a single value"},
	{sound + "timeout: 30\n", 5, "use a duration with a unit"},
	{sound + "keep: -1h\n", 5, "use a duration with a unit"},
	{sound + "keep: 3651d\n", 5, "to 3650d"},
	{sound + "max_waiting: 1,5GB\n", 5, "use a size such as 256MB"},
	{toSources + "  a: {optional: maybe}\n", 4, "must be true or false"},
	{"name:\u00A0x\nkey: id\n", 1, "no-break space"},
	{toSources + "  a: {types: {n: numbers}}\n", 4, `did you mean "number"?`},
	{toSources + "  a:\n    encoding: ansi\n", 5, `sources.a.encoding is "ansi": use the WHATWG name of an encoding, such as windows-1252`},
	{toSources + "  a: {columns: [id, n, id]}\n", 4, `sources.a.columns has "id" twice`},
	{toSources + "  a: {columns: [id, '']}\n", 4, "has no name for column 2"},
	{toSources + "  a:\n    columns: id, n\n", 5, "for several, write [id, n]"},
	{toSources + "  a: {escape: slash}\n", 4, "backslash"},
	{toSources + "  a: {encoding: replacement}\n", 4, "use the WHATWG name"},
	{toSources + "  a: {encoding: iso-2022-kr}\n", 4, "use the WHATWG name"},
	{toSources + "  a: {encoding: x-user-defined}\n", 4, "use the WHATWG name"},

	{sound + "timeout: 30m\n", 5, `add "retries: 0" to wait 30m0s in all, or "retries: 2" to wait 1h30m0s`},
	{sound + "timeout: 3000d\nretries: 1\n", 6, "is over 3650d"},
	{sound + "match: all\nretries: 1\n", 6, "retries applies only to match: one"},
	{sound + "match: collect\nduplicates: replace\n", 6, "duplicates applies only to match: one"},
	{sound + "lateness: 1s\n", 5, "add time to each, or remove it"},
	{toSources + "  a:\n  b:\n    after: 1s\n", 6, "change match, or use timeout"},
	{toSources + "  a: {before: 1s}\n  b:\nmatch: all\n", 4, "set it on the others"},
	{toSources + "  a: {optional: true}\n  b:\nmatch: collect\n", 4, "put a required source first"},
	{toSources + "  a: {optional: true}\n  b:\n  c:\nmatch: all\n", 4, "put a required source first"},

	{toSources + "  a: {time: t}\n  b:\n", 5, "give every source a time, or none"},
	{toSources + "  a: {time_format: '%Y'}\n  b:\n", 4, "add time, or remove it"},
	{toSources + "  a: {time: t, time_format: yyyy-MM-dd}\n  b: {time: t}\n", 4, "use a strftime pattern"},
	{toSources + "  a: {time: t, time_format: '%H:%M'}\n  b: {time: t}\n", 4, "with the year in it"},
	{toSources + "  a: {time: t, time_format: unix_millis}\n  b: {time: t}\n", 4, "one of unix_days, unix_s, unix_ms"},
	{toSources + "  a: {time: t, time_format: '%F %Q'}\n  b: {time: t}\n", 4, "has %Q, which is not supported: the directives are %Y"},
	{toSources + "  a: {time: t, time_format: '%F %T.%3N'}\n  b: {time: t}\n", 4, "has %3N, which is not supported: write %f"},
	{toSources + "  a: {time: t, time_format: '%-d/%m/%Y'}\n  b: {time: t}\n", 4, "has %-d, which is not supported: write %d"},
	{toSources + "  a: {time: t, time_format: '%F %'}\n  b: {time: t}\n", 4, "write %% for a percent sign"},
	{toSources + "  a: {time_zone: UTC}\n  b:\n", 4, "add time, or remove it"},
	{toSources + "  a: {time: t, time_zone: new york}\n  b: {time: t}\n", 4, "did you mean America/New_York?"},
	{toSources + "  a: {time: t, time_zone: Local}\n  b: {time: t}\n", 4, "is not an IANA name"},
	{toSources + "  a: {time: t, time_zone: Europe}\n  b: {time: t}\n", 4, "is not an IANA name"},

	{toSources + "  a: {from: x}\n  b:\n", 5, "give every source a from, or none"},
	{toSources + "  a: {from: {stream: X}}\n  b: {from: y}\n", 4, "from needs a subject"},
	{toSources + "  a: {from: x.>.y}\n  b: {from: y}\n", 4, "is not a subject"},
	{toSources + "  a: {from: join.x.out.1}\n  b: {from: y}\n", 4, "this join's own messages"},
	{toSources + "  a: {from: {subject: x, stream: X.Y}}\n  b: {from: y}\n", 4, "is not a stream name"},
	{toSources + "  a: {from: {subject: x, start: yesterday}}\n  b: {from: y}\n", 4, "use all, new, a time"},

	{"name: x\nsources:\n  a: {fields: [p]}\n  b: {fields: [q]}\n", 2, `the sources share no field, so there is no key to join on: add "key: FIELD"`},
	{toSources + "  a:\n  b: {key: [p, q]}\n", 5, "give them as many fields"},
	{sound + "key: []\n", 5, "key is empty"},
	{sound + "key: $id\n", 5, `for a field of that name write \$id`},
	{sound + "key: $subject.0\n", 5, "$subject.N (from 1)"},

	{sound + "select:\n  - id\n  - prize\n", 7, `did you mean "price"?`},
	{sound + "select: [aa:price]\n", 5, `there is no source "aa": did you mean "a"?`},
	{sound + "select:\n  - a: price\n", 6, "no space after the colon"},
	{sound + "select: [a:id, b:id]\n", 5, `the row already has a field "id": add "as NAME"`},
	{sound + "select: ['*']\n", 5, "as in a:*"},
	{sound + "select: ['id as ']\n", 5, `"as" needs a name`},
	{sound + "  c: {fields: [id, at]}\nselect: [at]\n", 6, "write a:at or c:at"},
}

func manySources(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "  s%d:\n", i)
	}
	return lines.String()
}

func TestParseNamesLineAndRemedy(t *testing.T) {
	for _, m := range mistakes {
		_, err := joinfile.Parse([]byte(m.file))
		if bad, ok := errors.AsType[*spec.Error](err); !ok || bad.Line != m.line || !strings.Contains(bad.Problem, m.says) {
			t.Errorf("%s\ngot  %v\nwant line %d: … %s …", m.file, err, m.line, m.says)
		}
	}
}

func TestCheckChange(t *testing.T) {
	created := parse(t, everySetting)
	for _, change := range []struct{ from, to, refusal string }{
		{"match: all", "match: collect", `join "shop" was created with match: all, but this file says collect: restore it, or pick a new name`},
		{"  orders:", "  sales:", "sources: [orders, payments], but this file says [sales, payments]"},
		{"select:", "  more: {time: t, from: m}\nselect:", "this file says [orders, payments, more]"},
		{"key: id", "key: ref", "sources.orders.key: [id], but this file says [ref]"},
		{"time: paid", "time: sent", "sources.payments.time: paid, but this file says sent"},
		{"orders.*", "orders.eu", "sources.orders.from.subject"},
		{"stream: PAY", "stream: OTHER", "sources.payments.from.stream"},
		{"start: 12h", "start: new", "sources.payments.from.start"},
		{"stream: PAY, ", "", ""},
		{"timeout: 1d12h", "timeout: 1s", ""},
		{"optional: true", "optional: false", ""},
		{"%d.%m.%Y", "%F", ""},
		{"select: [größe,", "select: [", ""},
		{"replicas: 3", "replicas: 1", ""},
	} {
		err := parse(t, strings.Replace(everySetting, change.from, change.to, 1)).CheckChange(created)
		if (err == nil) != (change.refusal == "") || !strings.Contains(fmt.Sprint(err), change.refusal) {
			t.Errorf("%q to %q: got %v, want %q", change.from, change.to, err, change.refusal)
		}
	}
}

func TestStartTime(t *testing.T) {
	epoch := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
	for start, want := range map[string]time.Time{
		"all": {}, "new": epoch, "1d": epoch.AddDate(0, 0, -1), "2024-03-04 09:00": epoch.Add(-time.Hour),
	} {
		if got, ok := (spec.From{Start: start}).StartTime(epoch); !ok || !got.Equal(want) {
			t.Errorf("start: %s is %s, want %s", start, got, want)
		}
	}
}

// FuzzParse checks that a file is refused with a line, or else gives settings
// that run and that survive being stored.
func FuzzParse(f *testing.F) {
	f.Add([]byte(everySetting))
	for _, m := range mistakes {
		f.Add([]byte(m.file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		join, err := joinfile.Parse(file)
		if err != nil {
			if bad, ok := errors.AsType[*spec.Error](err); !ok || bad.Line < 1 || bad.Problem == "" {
				t.Fatalf("%#v names no line or no problem", err)
			}
			return
		}
		restored := throughSnapshot(t, join)
		was, _ := json.Marshal(join)
		if now, err := json.Marshal(restored); err != nil || string(now) != string(was) || join.CheckChange(restored) != nil {
			t.Fatalf("stored %s, restored %s: %v", was, now, err)
		}
	})
}

func throughSnapshot(t *testing.T, join *spec.Spec) *spec.Spec {
	var stored bytes.Buffer
	core, err := match.New(join, 0, nil)
	if err == nil {
		err = core.Snapshot(&stored)
	}
	if err == nil {
		core, err = match.Restore(&stored, cold.None, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return core.Spec()
}
