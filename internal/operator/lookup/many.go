package lookup

import (
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// mostDescribed is how many of the misses inside one array [Table.MissesInside] tells of.
const mostDescribed = 3

// gathering is the last lookup of a table with many, with the lookups inside its elements. It is a [record.Finder].
type gathering struct {
	tables  *Tables
	row     record.Match
	datedBy int
	matched clock.Moment

	// verdict is Proceed, MustWait or TooOld, and decider the table that gave either of the last two.
	verdict   Verdict
	decider   *Table
	whyTooOld string
	// inside has the tables that were asked inside the elements, and misses the first few keys that they lacked.
	inside []insideCount
	misses []operator.Lookup
}

type insideCount struct {
	table        *Table
	hits, misses uint64
}

// askMany is Ask for a table with many. An empty array is no reason to leave a row out.
func (ts *Tables) askMany(t *Table, row record.Match, datedBy int, matched clock.Moment) Verdict {
	g := &t.gathered
	*g = gathering{tables: ts, row: row, datedBy: datedBy, matched: matched, inside: g.inside[:0], misses: g.misses[:0]}
	if ts.reader.Gather(t.input, row, g); g.verdict == MustWait {
		t.obstacle = g.decider.obstacle
	}
	return g.verdict
}

// Find implements [record.Finder].
func (g *gathering) Find(input int, key []byte) (data, computed []byte, found bool) {
	t := g.begin(input)
	t.asked = append(t.asked[:0], key...)
	g.note(t, g.tables.look(t, g.matched))
	held := contentsOf(&t.found)
	return held.Data, held.Computed, !t.found.Removal()
}

// FindMany implements [record.Finder].
func (g *gathering) FindMany(input int, group []byte, visit func(data, computed []byte)) {
	ts, t := g.tables, g.begin(input)
	// Which records the group had at a date before the horizon cannot be told, since those that left it are forgotten.
	if t.asOf = t.date; len(group) > 0 && t.history() && t.date < ts.horizon(t, g.matched.Now) {
		t.asked, t.found = append(t.asked[:0], group...), table.Entry{}
		g.note(t, TooOld)
		return
	}
	var changed int64
	t.Members(group, func() {
		held := contentsOf(&t.found)
		changed = max(changed, t.found.Changed)
		visit(held.Data, held.Computed)
	})
	t.found.Changed = changed // so that the array is described by its last change
	g.note(t, ts.judge(t, g.matched))
}

func (g *gathering) begin(input int) *Table {
	t := g.tables.OfInput(input)
	if g.tables.expire(t); t.history() {
		t.date, _ = g.row.Time(g.datedBy)
	}
	return t
}

// note takes the verdict of one lookup. The row waits for the last key that is lacking: keys tend to come in
// order, and the whole array is gathered again when the awaited key has come.
func (g *gathering) note(t *Table, verdict Verdict) {
	if g.verdict != TooOld && (verdict == MustWait || verdict == TooOld) {
		if g.verdict, g.decider = verdict, t; verdict == TooOld {
			_, g.whyTooOld = t.WhyFailed(verdict)
		}
	}
	if &t.gathered == g {
		return
	}
	count := g.countOf(t)
	if !t.found.Removal() {
		count.hits++
	} else if count.misses++; len(g.misses) < mostDescribed {
		g.misses = append(g.misses, operator.Lookup{Table: t.Name, Key: t.AskedKey()})
	}
}

func (g *gathering) countOf(t *Table) *insideCount {
	for i := range g.inside {
		if g.inside[i].table == t {
			return &g.inside[i]
		}
	}
	g.inside = append(g.inside, insideCount{table: t})
	return &g.inside[len(g.inside)-1]
}

// count adds the lookups inside the elements to their tables' totals: see [Table.Count].
func (g *gathering) count(made bool) {
	for _, c := range g.inside {
		c.table.state.Hits += c.hits
		c.table.state.Misses += c.misses
		c.table.noteUsed(made)
	}
}

// MissesInside returns the first few lookups that found nothing, inside the elements of the last lookup's array.
func (t *Table) MissesInside() []operator.Lookup { return t.gathered.misses }
