package report_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/record"
)

const (
	noKey    = 3
	invalid  = 4
	notFound = 8
)

func TestTallyFatesOfRows(t *testing.T) {
	c := newTallied(t, `
match: all
sources: {a: {where: n != 0, dedupe: n}, b: }
tables:
  needed: {key: k, by: 'a:x', wait: 0s, where: k != 0}
  dropping: {key: k, by: 'a:y', wait: 1s, unmatched: drop}
where: a.n * 1 != 2`)
	c.add(0, "needed", `{"k":1}`)
	c.add(0, "needed", `{"k":0}`)
	c.add(0, "needed", `{}`)
	c.add(0, "dropping", `{"k":1}`)
	c.add(0, "b", `{"id":1}`)
	c.add(0, "a", `{"id":1,"n":0}`)
	c.add(0, "a", `{"id":1,"n":1,"x":9,"y":1}`) // not found, which settles b too
	c.add(0, "a", `{"id":1,"n":1}`)
	c.add(0, "a", `{"id":1,"n":2,"x":1,"y":1}`) // a filtered row
	c.add(0, "a", `{"id":1,"n":"x","x":1,"y":1}`)
	c.add(0, "a", `{"id":1,"n":3,"x":1,"y":9}`) // dropped, after its wait
	c.add(0, "a", `{"id":1,"n":4,"x":1,"y":1}`) // a row, behind that
	c.mark.Counts.Source(0).In = 7
	same(t, "waiting", c.mark.Counts.Source(0).Waiting(), 2)

	c.Tick(at(0).Add(2 * time.Second))
	same(t, "counts", c.mark.Counts, mark.Counts{
		Rows: 1, RowsFiltered: 1, Waits: byWait{3},
		Sources: []mark.SourceCounts{{In: 7, Joined: 5, Filtered: 1, Repeated: 1, DeadRows: byReason{invalid: 1, notFound: 1}}, {Joined: 1}, {}},
		Tables:  []mark.SourceCounts{{Joined: 1, Filtered: 1, Dead: byReason{noKey: 1}}, {Joined: 1}},
	})
	same(t, "waiting", c.mark.Counts.Source(0).Waiting(), 0)
	same(t, "letters", c.mark.Counts.Source(0).Letters(), byReason{invalid: 1, notFound: 1})
}

// Its records were counted when it first became a letter.
func TestRowFedAgainLeavesTheBooksBalanced(t *testing.T) {
	for _, sources := range []string{"{a: }", "{a: , b: }"} {
		for _, unmatched := range []string{"unmatched: dead", "unmatched: drop", "optional: true"} {
			c := newTallied(t, "sources: "+sources+"\ntables: {t: {key: id, by: id, wait: 0s, "+unmatched+"}}")
			c.AddRow([]record.Record{{Source: "a", Data: []byte(`{"id":1}`)}})
			same(t, "waiting of "+sources+" with "+unmatched, c.mark.Counts.Source(0).Waiting(), 0)
		}
	}
}
