package query_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/query"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, file string) *spec.Spec {
	t.Helper()
	s, err := join.Parse([]byte("name: j\nshards: 1\n" + file))
	must(t, err)
	return s
}

// holding returns an operator that has got records, each written as its source, a space and its body, at 10:00.
func holding(t *testing.T, file string, store cold.Store, records ...string) operator.Operator {
	t.Helper()
	op, err := form.New(version.Newest, parse(t, file), 0, store, func(*operator.Outcome) bool { return true })
	must(t, err)
	now := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
	op.Tick(now)
	for i, text := range records {
		source, body, _ := strings.Cut(text, " ")
		op.Add(&record.Record{Position: record.Position{Seq: uint64(i + 1)}, Source: source, Stored: now, Data: []byte(body)})
	}
	return op
}

func answer(t *testing.T, op operator.Operator, request string, limit int) (string, error) {
	t.Helper()
	q, err := query.Parse(op.Spec(), []byte(request))
	must(t, err)
	text, err := q.Answer(op, op.Stats().LogTime, limit)
	return strings.ReplaceAll(string(text), "2024-03-04T", ""), err
}

func TestAnswersAreTheSameHotAndCold(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file    string
		records []string
		want    map[string]string
	}{
		"match": {
			"key: [region, id]\ntimeout: 1h\nretries: 0\nsources: {a: {}, b: {}}\ntables: {t: {key: c, by: 'a:c', wait: 1m}}",
			[]string{`t {"c":1,"name":"<Ann>"}`, `a {"region":"eu","id":1.0}`, `a {"region":"eu","id":2,"c":9}`, `b {"region":"eu","id":2}`},
			map[string]string{
				`{"key":["eu",1]}`: `{"waiting":[{"source":"a","record":{"region":"eu","id":1.0},"stored":"10:00:00Z","until":"11:00:00Z","missing":["b"],"joined":false}]}`,
				`{"key":["eu","2"]}`: `{"waiting":[{"source":"a","record":{"region":"eu","id":2,"c":9},"stored":"10:00:00Z","until":"10:01:00Z","missing":["t"],"joined":false},` +
					`{"source":"b","record":{"region":"eu","id":2},"stored":"10:00:00Z","until":"10:01:00Z","missing":["t"],"joined":false}]}`,
				`{"key":["e","u1"]}`:      `{"waiting":[]}`,
				`{"table":"t","key":1e0}`: `{"record":{"c":1,"name":"<Ann>"}}`,
				`{"table":"t","key":[9]}`: `{"record":null}`,
			},
		},
		"history": {
			"key: id\nsources: {a: {time: at}}\ntables: {t: {key: id, by: id, time: at, delete_when: gone == true}}",
			[]string{
				`t {"id":1,"at":"2024-03-04T09:59:59Z"}`, `t {"id":1,"at":"2024-03-04T09:59:58Z"}`,
				`t {"id":2,"at":"2024-03-04T09:59:58Z"}`, `t {"id":2,"at":"2024-03-04T09:59:59Z","gone":true}`,
			},
			map[string]string{`{"table":"t","key":[1]}`: `{"record":{"id":1,"at":"09:59:59Z"}}`, `{"table":"t","key":[2]}`: `{"record":null}`},
		},
		"window": {
			"key: id\nwindow: 1h\nsources: {a: {}}\ncompute: {total: 'sum(a, .n)'}\nselect: [id, total]",
			[]string{`a {"id":1,"n":2}`, `a {"id":2,"n":7}`, `a {"id":1,"n":3}`},
			map[string]string{
				`{"key":[1]}`: `{"windows":[{"start":"10:00:00Z","end":"11:00:00Z","records":{"a":2},"row":{"id":1,"total":5}}]}`,
				`{"key":[3]}`: `{"windows":[]}`,
			},
		},
		"window without a key": {
			"key: []\nwindow: 1h\nsources: {a: {}}\ncompute: {count: len(a)}\nselect: [count]",
			[]string{`a {}`},
			map[string]string{`{}`: `{"windows":[{"start":"10:00:00Z","end":"11:00:00Z","records":{"a":1},"row":{"count":1}}]}`},
		},
		"view": {
			"tables: {o: {key: id}, l: {key: n, many: o}}\ncompute: {count: len(l)}\nwhere: count > 0\nselect: ['o:id', count]",
			[]string{`o {"id":1}`, `o {"id":2}`, `l {"n":5,"o":1}`},
			map[string]string{
				`{"key":[1]}`: `{"row":{"id":1,"count":1}}`, `{"key":[2]}`: `{"row":null}`, `{"table":"o","key":[2]}`: `{"record":{"id":2}}`,
				`{"table":"l","key":[1]}`: `{"record":[{"n":5,"o":1}]}`, `{"table":"l","key":[2]}`: `{"record":[]}`,
			},
		},
	} {
		for part, store := range map[string]cold.Store{"hot": cold.None, "cold": spilltest.Tiny(t)} {
			op := holding(t, c.file, store, c.records...)
			for request, want := range c.want {
				if got, err := answer(t, op, request, 1<<20); got != want {
					t.Errorf("%s, %s: %s gets %s, %v; want %s", name, part, request, got, err, want)
				}
			}
		}
	}
}

func TestAnAnswerKeepsToItsLimits(t *testing.T) {
	t.Parallel()
	records := []string{`t {"id":1,"pad":"` + strings.Repeat("x", 100) + `"}`}
	for n := range query.MostListed + 1 {
		records = append(records, fmt.Sprintf(`a {"id":1,"n":%d}`, n))
	}
	op := holding(t, "key: id\nmatch: all\nsources: {a: {}, b: {}}\ntables: {t: {key: id, by: id}}", cold.None, records...)
	for limit, want := range map[int]int{1 << 20: query.MostListed, 400: 2} {
		if got, err := answer(t, op, `{"key":1}`, limit); strings.Count(got, "source") != want || !strings.HasSuffix(got, `,"more":true}`) {
			t.Errorf("in %d bytes: %.400s, %v", limit, got, err)
		}
	}
	for _, request := range []string{`{"key":1}`, `{"table":"t","key":1}`} {
		if _, err := answer(t, op, request, 100); !errors.Is(err, query.ErrTooLarge) {
			t.Errorf("%s: %v", request, err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	s := parse(t, "key: id\nsources: {a: {}, b: {}}\ntables: {rates: {key: id, by: id}}")
	for request, want := range map[string]string{
		``:                         "not a JSON object",
		`[42]`:                     "not a JSON object",
		"{\"key\":\"a\xffb\"}":     "not a JSON object",
		`null`:                     `"key" has 0 values, and needs 1: [id]`,
		`{"key":[1,2]}`:            `"key" has 2 values, and needs 1`,
		`{"keys":[1]}`:             `did you mean "key"`,
		`{"key":[null]}`:           "value for id is null",
		`{"key":{"id":1}}`:         "is an object or an array",
		`{"key":[""]}`:             "is empty",
		`{"key":[1e999999999]}`:    "is a number longer than",
		`{"table":"rate","key":1}`: `did you mean "rates"`,
		`{"table":"a","key":1}`:    `no table "a"`,
		`{"table":1,"key":1}`:      "is not a string",
	} {
		if _, err := query.Parse(s, []byte(request)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", request, err, want)
		}
	}
}
