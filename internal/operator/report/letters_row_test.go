package report_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
)

// lookups is a core with the table t, and the rows and letters that it has given.
type lookups struct {
	*match.Join
	output []string
}

func newLookups(t *testing.T, settings string, limit int) *lookups {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\ntables: {t: {key: k, by: 'a:k', wait: 0s}}\n" + settings))
	must(t, err)
	l := new(lookups)
	l.Join, err = match.New(join, 0, func(o *operator.Outcome) bool {
		var text []byte
		switch o.Kind {
		case operator.Row:
			text, _ = o.AppendRow(nil, math.MaxInt)
		case operator.Dead:
			text, err = report.RecordLetter(o, 3).Encode(limit)
		case operator.DeadRow:
			text, err = report.RowLetter(o, 3).Encode(limit)
		default:
			return true
		}
		must(t, err)
		l.output = append(l.output, string(text))
		return true
	})
	must(t, err)
	return l
}

func (l *lookups) add(seq uint64, source, data string) {
	l.Add(&record.Record{
		Position: record.Position{Seq: seq}, Source: source, Subject: "shop." + source, Header: record.Header("H: v\n"), Stored: time.Unix(1, 0), Data: []byte(data),
	})
}

func (l *lookups) want(t *testing.T, output ...string) {
	t.Helper()
	if got, want := strings.Join(l.output, "\n"), strings.Join(output, "\n"); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

const notFoundLetter = `{"reason":"not_found","detail":"table t has no record with the key \"x\"","source":"a","key":["1"],"missing":["t"],"table":"t","lookup_key":["x"],` +
	`"shard":3,"seq":7,"index":0,"stored":"1970-01-01T00:00:01Z","subject":"shop.a","headers":{"H":["v"]},`

func TestLetterOfALoneRecordThatIsNotFound(t *testing.T) {
	l := newLookups(t, "sources: {a: }", 1<<20)
	l.add(7, "a", `{"id":1,"k":"x"}`)
	l.want(t, notFoundLetter+`"record":{"id":1,"k":"x"}}`)
}

func TestLetterOfARowHasAllThatMakesItAgain(t *testing.T) {
	const letter = notFoundLetter + `"records":[{"source":"a","seq":7,"index":0},{"source":"b","seq":8,"index":0}],"row":[` +
		`{"source":"a","stored":"1970-01-01T00:00:01Z","subject":"shop.a","headers":{"H":["v"]},"record":{"id":1,"k":"x"}},` +
		`{"source":"b","stored":"1970-01-01T00:00:01Z","subject":"shop.b","headers":{"H":["v"]},"record":{"id":1,"n":1.50}}]}`
	l := newLookups(t, "sources: {a: , b: }\nselect: [n, 'b:$subject.2 as s', 'b:$header.H as h', 'b:$time as at', 't:k']", 1<<20)
	l.add(7, "a", `{"id":1,"k":"x"}`)
	l.add(8, "b", `{"id":1,"n":1.50}`)
	l.add(9, "t", `{"k":"x"}`)
	decoded, err := deadletter.Decode([]byte(letter))
	must(t, err)
	l.AddRow(decoded.RowRecords())
	l.want(t, letter, `{"n":1.50,"s":"b","h":"v","at":"1970-01-01T00:00:01Z","k":"x"}`)
}

func TestLetterOfALongRowHasAllItsRecordsOrNone(t *testing.T) {
	const collected = 300
	for limit, want := range map[int]string{1 << 20: "301 records, 100 pointers", 10_000: "0 records, 100 pointers"} {
		l := newLookups(t, "sources: {a: , b: }\nmatch: collect", limit)
		for n := range uint64(collected) {
			l.add(n, "b", `{"id":1}`)
		}
		l.add(collected, "a", `{"id":1,"k":"x"}`)
		l.add(collected+1, "a", `{"id":1,"k":"x"}`) // its row is abridged
		l.End()
		letter, err := deadletter.Decode([]byte(l.output[1]))
		must(t, err)
		if got := fmt.Sprintf("%d records, %d pointers", len(letter.Row), len(letter.Records)); got != want {
			t.Errorf("in %d bytes: got %s, want %s", limit, got, want)
		}
	}
}

func TestLetterOfATablesChangeMayHaveAnyBody(t *testing.T) {
	l := newLookups(t, "sources: {a: }", 1<<20)
	l.add(1, "t", `oops`)
	l.add(2, "t", `{"v":1}`)
	for i, want := range []string{`"raw":"b29wcw=="}`, `"record":{"v":1}}`} {
		if !strings.HasSuffix(l.output[i], want) {
			t.Errorf("got %s, want it to end in %s", l.output[i], want)
		}
	}
}
