package record_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/record"
)

func TestHold(t *testing.T) {
	const lines = "each: items as item at i, "
	for _, c := range []struct{ settings, data, want string }{
		{"hold: [total, absent]", `{"note":"x", "total":1.50,"id":1}`, `{"total":1.50,"id":1}`},
		{"hold: [a.b]", `{"id":1,"a":{"b":[1],"c":2},"a.b":3,"a.b.c":4,"a.c":5,"ab":6}`, `{"id":1,"a":{"b":[1]},"a.b":3,"a.b.c":4}`},
		{"hold: [a.b, c.d]", `{"id":1,"a":{"c":2},"c":7}`, `{"id":1}`},
		{"hold: [a.b]", `{"id":1,"a":{"b":1},"a":7}`, `{"id":1,"a":{"b":1},"a":{}}`},
		{"hold: [v], compute: {half: lower(x), id: string(half) + y}", `{"x":"A","y":"b","z":1}`, `{"x":"A","y":"b"}`},
		{"hold: [v]", `{"id":1,"note":`, `the record is not JSON: unexpected end of JSON input`},
		{lines + "hold: [item.n, i]", `{"id":1,"note":1,"items":[{"n":1,"m":2},{"m":3},4]}`, `{"id":1,"item":{"n":1},"i":0} {"id":1,"item":{},"i":1} {"id":1,"item":{},"i":2}`},
		{lines + "hold: [item, items]", `{"id":1,"items":[1]}`, `{"id":1,"items":[1],"item":1}`},
		{lines + "hold: [item]", `{"id":1,"items":5}`, `the field "items" of each is 5, which is not an array`},
		{"each: [bs as b, b.spans as span], hold: [span]", `{"id":1,"bs":[{"n":1,"spans":[1,2]},{"spans":5}]}`,
			`{"id":1,"span":1} {"id":1,"span":2} the field "b.spans" of each is 5, which is not an array`},
		{"format: debezium, hold: [v]", `{"op":"c","after":{"id":1,"v":2,"note":3}}`, `{"id":1,"v":2}`},
	} {
		reader := readerOf(t, "key: id\nsources: {a: {"+c.settings+"}, b: }")
		if got := strings.Join(parts(reader, c.data), " "); got != c.want {
			t.Errorf("%s, of %s:\n got %s\nwant %s", c.settings, c.data, got, c.want)
		}
	}
}

func TestHoldRefusesOtherFields(t *testing.T) {
	for settings, want := range map[string]string{
		`select: ["a:note"], sources: {a: {hold: v}, b: }`:                                 `source a does not hold "note", which select`,
		`select: [note], sources: {a: {hold: v}, b: {hold: w}}`:                            `source a does not hold "note"`,
		`select: [note], sources: {a: {hold: v, fields: note}, b: }`:                       `source a does not hold "note"`,
		`select: ["a:c"], sources: {a: {hold: c.id}, b: }`:                                 `source a does not hold "c"`,
		`where: a.totl > 1, sources: {a: {hold: total}, b: }`:                              `did you mean "total"?`,
		`sources: {a: {hold: v, where: note > 1}, b: }`:                                    `"note", which an expression names`,
		`sources: {a: {hold: n, compute: {n: len(note)}}, b: }`:                            `"note", which an expression names`,
		`sources: {a: {hold: note, compute: {v: v + 1}}, b: }`:                             `"v", which an expression names`,
		`sources: {a: {hold: v, dedupe: note}, b: }`:                                       `"note", which dedupe names`,
		`sources: {a: {hold: v}}, tables: {t: {key: k, by: "a:note"}}`:                     `source a does not hold "note"`,
		`match: collect, compute: {s: "sum(b, .note)"}, sources: {a: , b: {hold: v}}`:      `source b does not hold "note"`,
		`match: collect, compute: {s: "first(b).note"}, sources: {a: , b: {hold: v}}`:      `source b does not hold "note"`,
		`sources: {a: }, tables: {t: {key: k, by: "a:k", hold: v}}`:                        `hold`,
		`select: [id, note, "a:c.id", "a:$header.X", "a:*"], sources: {a: {hold: c}, b: }`: ``,
		`select: [a], sources: {a: {hold: v}}`:                                             `write a:*`,
		`sources: {a: {hold: "*"}, b: }`:                                                   `no wildcard`,
		`sources: {a: {hold: c.*}, b: }`:                                                   `no wildcard`,
		`sources: {a: {hold: "a:v"}, b: }`:                                                 `leave "a:" out of "a:v"`,
		`sources: {a: {hold: ['c.\*', 'a\:v']}, b: }`:                                      ``,
		`select: [n], sources: {a: {hold: v, compute: {n: v + id}, dedupe: n}, b: }`:       ``,
	} {
		_, err := joinfile.Parse([]byte("{name: j, key: id, " + settings + "}"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

// The router, a feeder and the shard may each apply hold, or not, so none of that may change a reading.
func TestHoldChangesNoReading(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var object func(depth int) string
	object = func(depth int) string {
		var members []string
		for range random.IntN(5) {
			value := one(`1`, `"x"`, `null`, `[{"a":1}]`, ` 2.50`)
			if depth < 3 && random.IntN(2) == 0 {
				value = object(depth + 1)
			}
			members = append(members, one(`"a"`, `"b"`, `"\u0061"`, `"a.b"`, `"b.a"`, `"a.b.a"`, `"c"`, `""`)+":"+value)
		}
		return "{" + strings.Join(members, one(",", " ,\n")) + "}"
	}
	const settings = `key: a.a
select: [a.b, a.b.a, b, b.a.b]
sources: {a: {hold: [a.b, b], where: b.a != 1}}`
	sender, shard := readerOf(t, settings), readerOf(t, settings)
	reading := func(rec *record.Record) string {
		found := shard.Read(rec)
		parts := []string{fmt.Sprint(found.Key(), found.Filtered, found.Reason, found.Detail)}
		for _, c := range shard.Columns() {
			parts = append(parts, strings.ReplaceAll(string(c.Picks[0].Found()), " ", ""))
		}
		return strings.Join(parts, " ")
	}
	for range 5000 {
		whole := &record.Record{Source: "a", Data: []byte(object(0))}
		want, held := reading(whole), sender.Open(whole)
		if once, twice := reading(held), reading(shard.Open(held)); once != want || twice != want {
			t.Fatalf("%s is held as %s:\n got %s\nthen %s\nwant %s", whole.Data, held.Data, once, twice, want)
		}
	}
}
