package mark_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestOldLossesAreNotRecentAfterAnUpgrade(t *testing.T) {
	join := twoSources(t)
	m, now := mark.Blank(join), at(0)
	m.BeginReading(join, now)
	m.Recent.Baselines[0].Losses, m.Counts.Sources[1].TooLate = nil, 5 // as version 2 stores a baseline
	same(t, "before any reading", m.RecentLosses(1, now), mark.Losses{})

	m.BeginReading(join, now)
	m.Counts.Sources[1].TooLate++
	same(t, "in the same period", m.RecentLosses(1, now), mark.Losses{TooLate: 1})
}

func TestOnlyALoadThatMovesIsProgress(t *testing.T) {
	join := &spec.Spec{Tables: make([]spec.Table, 1)}
	join.Tables[0].Name = "t"
	var m mark.Mark
	for second, step := range []struct {
		cursor shardlog.Cursor
		moves  bool
	}{
		{shardlog.Cursor{Seq: 3, Loaded: 9}, true},
		{shardlog.Cursor{Seq: 3, Loaded: 9, Floor: 3}, false},
		{shardlog.Cursor{Seq: 3, Index: 1, Loaded: 9}, true},
		{shardlog.Cursor{Seq: 10, Loaded: 9}, true},
		{shardlog.Cursor{Seq: 11, Loaded: 9}, false},
		{shardlog.Cursor{Load: 1, Seq: 1, Loaded: 11}, true},
	} {
		now := time.Unix(int64(second), 0)
		m.Route(join, shardlog.Cursors{"t": step.cursor}, now)
		if m.Recent.Loaded.Equal(now) != step.moves {
			t.Errorf("%+v: the load last moved at %s", step.cursor, m.Recent.Loaded)
		}
	}
}

func twoSources(t *testing.T) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nsources: {a: , b: }"))
	must(t, err)
	return join
}
