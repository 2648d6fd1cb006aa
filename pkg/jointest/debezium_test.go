package jointest_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const unavailable = "__debezium_unavailable_value"

// event returns one without a schema. An image is the members of a row, or empty for none.
func event(op, before, after string) string {
	image := func(members string) string {
		if members == "" {
			return "null"
		}
		return "{" + members + "}"
	}
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"t","lsn":9},"op":%q}`, image(before), image(after), op)
}

// withPrice wraps an event in a schema by which the column price is a decimal.
func withPrice(event string) string {
	const row = `"type":"struct","fields":[{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"}]`
	return `{"schema":{"type":"struct","fields":[{` + row + `,"field":"before"},{` + row + `,"field":"after"}]},"payload":` + event + `}`
}

func (f running) wantLetterWith(texts ...string) {
	f.t.Helper()
	letter, err := f.NextDeadLetter(f.ctx)
	for _, text := range texts {
		if !strings.Contains(letter, text) {
			f.t.Fatalf("got %q, %v, want a letter with %s", letter, err, text)
		}
	}
}

// database is the naive model of a table: the document of each id.
type database map[int]string

const databaseIDs = 8

// change makes a random change, and returns its event. fullBefore says that an update which
// changes the id has the whole earlier row.
func (db database) change(random *rand.Rand, fullBefore bool) string {
	id, other := random.IntN(databaseIDs), random.IntN(databaseIDs)
	row := func(id int, doc string) string { return fmt.Sprintf(`"id":%d,"doc":%q`, id, doc) }
	was, exists := db[id]
	_, taken := db[other]
	doc := "doc " + strconv.Itoa(random.IntN(1000))
	sent := doc
	if exists && random.IntN(2) == 0 {
		doc, sent = was, unavailable
	}
	switch n := random.IntN(30); {
	case n == 0:
		clear(db)
		return event("t", "", "")
	case n < 4:
		return []string{"null", `{"ts_ms":1}`, `{"ddl":"ALTER TABLE t"}`}[n-1]
	case !exists:
		db[id] = doc
		return withPrice(event([]string{"c", "r"}[n%2], "", row(id, sent)))
	case n < 9:
		delete(db, id)
		return event("d", row(id, ""), "")
	case n < 20 && !taken:
		delete(db, id)
		if db[other] = doc; !fullBefore {
			was = ""
		}
		return event("u", row(id, was), row(other, sent))
	}
	db[id] = doc
	return event("u", "", row(id, sent))
}

func TestDebeziumTableEqualsAMap(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, table string }{
		"divided": {"key: ref", ""},
		"copied":  {"key: n", ""},
		// Its entries lack the column that is unavailable, and have a computed field of that name.
		"narrowed": {"key: n", `, fields: [id], compute: {doc: 'doc + "!"'}`},
		"history":  {"key: ref, time: $time", ", time: $time"},
	} {
		file := fmt.Sprintf(`{name: j, shards: 4, select: ["a:n", "b:doc"], sources: {a: {FROM_A, %s}},
  tables: {b: {FROM_B, format: debezium, key: id, by: "a:ref", optional: true, wait: 0s%s}}}`, c.source, c.table)
		fedAndRouted(t, name, file, func(f running) {
			db, random, asked := database{}, rand.New(rand.NewPCG(24, uint64(len(name)))), 0
			for round := range 12 {
				var events, questions []string
				for range 15 {
					events = append(events, db.change(random, c.source != "key: n"))
				}
				want := map[string]bool{}
				for id := range databaseIDs {
					doc := "null"
					if text, exists := db[id]; exists && name == "narrowed" {
						doc = strconv.Quote(text + "!")
					} else if exists {
						doc = strconv.Quote(text)
					}
					asked++
					questions, want[fmt.Sprintf(`{"n":%d,"doc":%s}`, asked, doc)] = append(questions, fmt.Sprintf(`{"n":%d,"ref":%d}`, asked, id)), true
				}
				f.publish("b", events...)
				f.publish("a", questions...)
				for range questions {
					row, err := f.NextRow(f.ctx)
					if !want[row] {
						f.t.Fatalf("got %q, %v, want one of %v after\n%s", row, err, want, strings.Join(events, "\n"))
					}
					delete(want, row)
				}
				if round == 5 {
					testkit.Must(f.t, f.stop())
					f.AddWorker(worker.Options{})
				}
			}
		})
	}
}

func TestDebeziumSource(t *testing.T) {
	t.Parallel()
	const file = `{name: j, key: id, shards: 1, timeout: 1h, retries: 0, select: [id, twice, "a:$op", "a:$source.lsn"],
  sources: {a: {FROM_A, format: debezium, compute: {twice: price * 2}, where: 'field("$op") != "r"'}, b: {FROM_B, unmatched: drop}}}`
	fedAndRouted(t, "", file, func(f running) {
		f.publish("a", event("d", `"id":1`, ""), event("t", "", ""), "null", "", `{"ts_ms":1}`, event("r", "", `"id":1,"price":1`),
			withPrice(event("c", "", `"id":1,"price":"B88="`)), withPrice(event("u", "", `"id":2,"price":"AQ=="`)),
			withPrice(event("c", "", `"id":3,"price":"?"`)), `{"id":4}`)
		f.publish("b", `{"id":1}`)
		f.wantRow(`{"id":1,"twice":39.98,"$op":"c","$source.lsn":9}`)
		f.wantLetterWith(`"invalid"`, `the field \"after.price\" is \"?\"`, `"payload"`)
		f.wantLetterWith(`"invalid"`, `no field \"op\"`)
		f.advance(time.Hour)
		f.wantLetterWith(`"timeout"`, `"record":{"id":2,"price":0.01}`)
	})
}

func TestDebeziumChangesThatFail(t *testing.T) {
	t.Parallel()
	const file = `{name: j, shards: 1, select: ["b:name"], sources: {a: {FROM_A, key: ref}},
  tables: {b: {FROM_B, format: debezium, key: id, by: "a:ref", wait: 0s, where: 'name startsWith "A"', filtered: ignore}}}`
	fedAndRouted(t, "", file, func(f running) {
		insert, ask := event("c", "", `"id":1,"name":"Ann"`), func() { f.publish("a", `{"ref":1}`) }

		// The where judges the earlier value, and not the placeholder.
		f.publish("b", insert, event("u", "", `"id":1,"name":"`+unavailable+`"`))
		ask()
		f.wantRow(`{"name":"Ann"}`)

		// The earlier value of another key is out of reach, since that key could be another shard's.
		f.publish("b", event("u", `"id":1`, `"id":2,"name":"`+unavailable+`"`))
		f.wantLetterWith(`"invalid"`, `the column \"name\"`, "REPLICA IDENTITY FULL")

		f.publish("b", insert, withPrice(event("u", "", `"id":1,"name":"Al","price":true`)))
		ask()
		f.wantLetter(join.Invalid)
		f.wantLetter(join.NotFound)

		f.publish("b", insert, event("u", `"id":1`, `"id":null,"name":"Al"`))
		ask()
		f.wantLetter(join.NoKey)
		f.wantLetter(join.NotFound)

		f.publish("b", insert, event("d", `"id":null`, ""))
		ask()
		f.wantLetterWith(`"no_key"`, "REPLICA IDENTITY FULL")
		f.wantRow(`{"name":"Ann"}`)
	})
}

func TestDebeziumHistoryDatesARemovalByItsEvent(t *testing.T) {
	t.Parallel()
	const file = `{name: j, shards: 2, lateness: 1h, select: ["b:v"], sources: {a: {FROM_A, key: ref, time: at}},
  tables: {b: {FROM_B, format: debezium, key: id, time: at, by: "a:ref", optional: true, wait: 0s}}}`
	fedAndRouted(t, "", file, func(f running) {
		start := f.Now().Add(-time.Minute).UnixMilli()
		row := func(id int) string { return fmt.Sprintf(`"id":%d,"v":%[1]d,"at":%d`, id, start) }
		at := func(ms int64, event string) string {
			return strings.Replace(event, `"lsn":9`, fmt.Sprintf(`"ts_ms":%d`, start+ms), 1)
		}
		f.publish("b", event("c", "", row(1)), event("c", "", row(2)), event("c", "", row(3)),
			at(10, event("d", row(1), "")), at(-5, event("d", row(2), "")),
			event("c", "", row(4)), at(10, event("d", row(4), "")), event("c", "", row(4)), at(20, event("t", "", "")))
		for _, c := range []struct {
			id   int
			ms   int64
			want string
		}{{1, 9, "1"}, {1, 10, "null"}, {2, 1, "null"}, {3, 19, "3"}, {3, 20, "null"}, {4, 15, "4"}} {
			f.publish("a", fmt.Sprintf(`{"ref":%d,"at":%d}`, c.id, start+c.ms))
			f.wantRow(`{"v":` + c.want + `}`)
		}
	})
}

func TestEventFieldsNeedTheFormat(t *testing.T) {
	for _, file := range []string{
		`{name: j, key: id, select: [$op], sources: {a: {}, b: {}}}`,
		`{name: j, key: id, sources: {a: {time: $source.ts_ms}, b: {format: debezium, time: $source.ts_ms}}}`,
	} {
		if _, err := join.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), `a has none: add "format: debezium"`) {
			t.Errorf("%s gives the error %v", file, err)
		}
	}
}
