package reader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

var (
	fedJoin    = &spec.Spec{Idle: 10 * time.Second, Sources: []spec.Source{{Time: "t"}}}
	routedJoin = &spec.Spec{Idle: 10 * time.Second, Sources: []spec.Source{{Time: "t", From: spec.From{Subject: "a.x"}}}}
)

func second(n int) time.Time { return time.Unix(1000+int64(n), 0).UTC() }

// storedRows is one shard of another join, with a row in each message.
type storedRows struct {
	Source
	messages []shardlog.Entry
	progress time.Time
}

// add stores the next row, whose number is also its text.
func (s *storedRows) add(seq uint64, due, stored time.Time) shardlog.RowPrint {
	place := row.Place{Number: uint64(len(s.messages) + 1), Time: due}
	var places row.Places
	places.Add(place)
	text := fmt.Append(nil, place.Number)
	s.messages, s.progress = append(s.messages, shardlog.Entry{Seq: seq, Stamp: stored, Data: text, Header: map[string][]string{row.Header: {places.Take()}}}), due
	return printOf(seq, place, text)
}

func (s *storedRows) first(match func(shardlog.Entry) bool) (shardlog.Entry, error) {
	if i := slices.IndexFunc(s.messages, match); i >= 0 {
		return s.messages[i], nil
	}
	return shardlog.Entry{}, natsx.ErrNotFound
}

func (s *storedRows) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return s.first(func(e shardlog.Entry) bool { return e.Seq >= seq })
}

func (s *storedRows) After(_ context.Context, t time.Time) (shardlog.Entry, error) {
	return s.first(func(e shardlog.Entry) bool { return e.Stamp.After(t) })
}

func (s *storedRows) Extent(context.Context) (extent source.Extent, _ error) {
	extent.Last = s.messages[len(s.messages)-1].Seq
	return extent, nil
}

func (s *storedRows) Mark(context.Context) (*mark.Mark, error) {
	m := new(mark.Mark)
	m.Progress = s.progress
	m.Counts.Rows = uint64(len(s.messages))
	return m, nil
}

func (s *storedRows) Scan(_ context.Context, from, _ uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for _, e := range s.messages {
			if e.Seq >= from && !yield(&e, nil) {
				return
			}
		}
	}
}

// place returns where a cursor belongs among the rows of a join.
func place(t *testing.T, join *spec.Spec, rows *storedRows, c shardlog.Cursor) (shardlog.Cursor, error) {
	t.Helper()
	chain := newChain(join, &join.Sources[0], State{logger: slog.New(slog.DiscardHandler)}, Join{Spec: join, Shards: []RowSource{rows}})
	placed, err := chain.Shards[0].Place(t.Context(), []shardlog.Cursor{c})
	if err != nil {
		return shardlog.Cursor{}, err
	}
	return placed[0], nil
}

// afterTwoRows returns a cursor that has read two rows, which were stored as they became due.
func afterTwoRows() shardlog.Cursor {
	var lost storedRows
	lost.add(1, second(1), second(1))
	return shardlog.Cursor{Seq: 3, Row: 3, Stamp: second(2).UnixNano(), Time: second(2), LastRow: lost.add(2, second(2), second(2))}
}

func TestRowThatIsMadeAgainWithALaterDueTimeIsFound(t *testing.T) {
	t.Parallel()
	var rows storedRows
	rows.add(11, second(9), second(100))
	if _, err := place(t, routedJoin, &rows, afterTwoRows()); !errors.Is(err, ErrNotRemade) {
		t.Errorf("before the row has come: %v", err)
	}
	rows.add(12, second(10), second(101))
	if c, err := place(t, routedJoin, &rows, afterTwoRows()); err != nil || c.Seq != 12 || c.Line != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
	if _, err := place(t, fedJoin, &rows, afterTwoRows()); err == nil {
		t.Error("without from, a row with another due time may be of other records")
	}
}

func TestCursorOfVersion2NoticesARestore(t *testing.T) {
	t.Parallel()
	old := shardlog.Cursor{Seq: 3, Row: 3, Time: second(2)}
	var restored, sound storedRows
	for n := 1; n <= 3; n++ {
		restored.add(uint64(10+n), second(n), second(100+n))
		sound.add(uint64(n), second(n), second(n))
	}
	if c, err := place(t, routedJoin, &restored, old); err == nil {
		t.Errorf("the rows would be read again from sequence %d", c.Seq)
	}
	old.Row++ // as when another shard had been sent more
	if c, err := place(t, routedJoin, &sound, old); err != nil || c.Seq != 3 {
		t.Errorf("in a join that was not restored: got %+v, %v", c, err)
	}
}

func TestRowThatWasHalfRoutedGoesOnAfterARestore(t *testing.T) {
	t.Parallel()
	inThird := afterTwoRows()
	inThird.Index = 5
	var rows storedRows
	rows.add(11, second(1), second(100))
	rows.add(12, second(2), second(101))
	if _, err := place(t, routedJoin, &rows, inThird); !errors.Is(err, ErrNotRemade) {
		t.Errorf("before the row has come: %v", err)
	}
	rows.add(15, second(3), second(102))
	if c, err := place(t, routedJoin, &rows, inThird); err != nil || c.Seq != 15 || c.Line != 0 || c.Index != 5 || c.Skips(&rows.messages[2]) {
		t.Errorf("got %+v, %v", c, err)
	}
}

// chainOf returns an input of a join that reads first, which has two shards. The first shard has work.
func chainOf(own *spec.Spec, input int) *Chain {
	c := newChain(own, spec.Input(own, input), State{}, Join{Spec: routedJoin, Shards: make([]RowSource, 2)})
	c.Shards[0].frontier = row.Frontier{Earliest: 500, Until: second(1e6).UnixNano()}
	c.Shards[1].frontier = row.Frontier{Earliest: 7}
	return c
}

func TestHistoryThatReadsAJoinHasAClockLimit(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]int{"t": 1, "": 0} {
		own := &spec.Spec{Sources: routedJoin.Sources, Tables: []spec.Table{{Source: spec.Source{Name: "rates", Time: setting}}}}
		set := Set{Chains: []*Chain{chainOf(own, 1)}}
		if limits := set.ClockLimits(); len(limits) != want || want > 0 && limits["rates"] != 7 {
			t.Errorf("with time %q the limits are %v", setting, limits)
		}
	}
}

func TestStartOfARouterIsNoWakingOfTheOtherJoin(t *testing.T) {
	t.Parallel()
	limitAt := func(c *Chain, now int) int64 {
		for _, s := range c.Shards {
			s.reach(second(now))
		}
		limit, _ := c.earliest()
		return limit
	}
	before := chainOf(routedJoin, 0)
	if woken, later := limitAt(before, 0), limitAt(before, 20); woken != 7 || later != 500 {
		t.Fatalf("the limit is %d at the waking, and %d after the idle time", woken, later)
	}
	cursor := before.Shards[0].Cursor
	cursor.LastRow.Due = second(20).UnixNano()
	for nextRow, want := range map[int]int64{21: 500, 40: 7} { // before 40, the join may have been silent
		after := chainOf(routedJoin, 0)
		after.inherit([]shardlog.Cursors{{before.Shards[0].CursorName: cursor}})
		if got := limitAt(after, nextRow); got != want {
			t.Errorf("with the next row at %d, the limit is %d, want %d", nextRow, got, want)
		}
	}
}

// lagging is a shard whose rows are ahead of its mark.
type lagging struct {
	storedRows
	mark mark.Mark
}

func (l *lagging) Mark(context.Context) (*mark.Mark, error) { return l.mark.Clone(), nil }

func TestMarkThatIsBehindTheRowsDoesNotLiftTheClockLimit(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]struct {
		rows     uint64
		progress time.Time
	}{
		"a mark covers the row":        {1, second(50)},
		"resume has forgotten the row": {0, second(51)},
	} {
		var shard lagging
		shard.mark.Progress = second(40) // when the shard was silent
		shard.add(1, second(50), second(50))
		shard.messages[0].Header[row.EarliestHeader] = []string{"7"}
		r := newChain(routedJoin, &routedJoin.Sources[0], State{incoming: newQueue()}, Join{Spec: routedJoin, Shards: []RowSource{&shard}}).Shards[0]
		limit := func() (int64, bool) {
			if r.nextProbe = (time.Time{}); r.probe(t.Context()) != nil {
				t.Fatal("the probe failed")
			}
			return r.ClockLimit()
		}
		if err := errors.Join(r.offer(t.Context(), &shard.messages[0]), r.Take(t.Context())); err != nil {
			t.Fatal(err)
		}
		if earliest, limited := limit(); !limited || earliest != 7 {
			t.Errorf("within the commit the limit is %d, %t, want 7", earliest, limited)
		}
		shard.mark.Counts.Rows, shard.mark.Progress = next.rows, next.progress
		if _, limited := limit(); limited {
			t.Errorf("the limit still holds after %s", name)
		}
	}
}
