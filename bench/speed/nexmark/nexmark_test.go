package nexmark

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestEventsHaveTheirMixAndSizes(t *testing.T) {
	sizes := map[string]int{Persons: 200, Auctions: 500, Bids: 100}
	for _, first := range []int{0, 100_000_000} {
		mix := map[string]int{}
		for n := first; n < first+5000; n++ {
			if event := AppendEvent(nil, n); len(event) != sizes[Source(n)] || !json.Valid(event) {
				t.Fatalf("event %d has %d bytes: %s", n, len(event), event)
			}
			mix[Source(n)]++
		}
		if mix[Persons] != 100 || mix[Auctions] != 300 || mix[Bids] != 4600 {
			t.Errorf("the mix is %v", mix)
		}
	}
}

func TestTheJoinFilesAreTheExamples(t *testing.T) {
	for _, q := range Queries {
		path := "../../../examples/nexmark_" + q.Name + "/" + q.Name + ".yaml"
		example, err := os.ReadFile(path)
		testkit.Must(t, err)
		if !bytes.Equal(example, q.example()) {
			t.Errorf("joins/%s.yaml differs from %s", q, path)
		}
	}
}

// rowsOf runs a query's join file on one shard.
func rowsOf(t *testing.T, q Query) (rows [][]byte) {
	spec, err := join.Parse(append(q.example(), "shards: 1"...))
	testkit.Must(t, err)
	core, err := join.New(spec, 0, func(o *join.Outcome) bool {
		if o.Kind == join.Row {
			row, _ := o.AppendRow(nil, 1<<20)
			rows = append(rows, row)
		}
		return true
	})
	testkit.Must(t, err)
	var at join.Position
	add := func(source string, data []byte) {
		at.Seq++
		core.Add(&join.Record{Position: at, Source: source, Data: data})
	}
	for key := range q.SideKeys() {
		add(Side, AppendSideRow(nil, key))
	}
	for n := range q.Events() {
		core.Tick(time.UnixMilli(int64(timeOf(n))))
		add(Source(n), AppendEvent(nil, n))
	}
	core.End()
	return rows
}

func TestTheJoinFilesGiveTheRowsOfTheSQL(t *testing.T) {
	for _, q := range Queries {
		q = q.Sized(20_000) // which for q8 is over two windows
		rows, fresh := rowsOf(t, q), q.Rows()
		check := func(rows ...[]byte) error {
			tally := fresh
			if err := tally.AddLines(bytes.Join(rows, []byte{'\n'})); err != nil {
				return err
			}
			return tally.Complete()
		}
		if err := check(rows...); err != nil || len(rows) < 1000 {
			t.Fatalf("%s gave %d rows: %v", q, len(rows), err)
		}
		if check(rows[1:]...) == nil || check(append(rows, rows[0])...) == nil || check(append(rows[1:], rows[1])...) == nil {
			t.Errorf("%s: a lost or repeated row passes", q)
		}
	}
}
