package shardlog_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

func TestCursorSkips(t *testing.T) {
	read := at(5).UnixNano()
	for name, c := range map[string]struct {
		cursor shardlog.Cursor
		entry  shardlog.Entry
		want   bool
	}{
		"a message that it read":           {shardlog.Cursor{Seq: 10, Stamp: read}, shardlog.Entry{Seq: 9, Stamp: at(5)}, false},
		"a newer one in its place":         {shardlog.Cursor{Seq: 10, Stamp: read, Time: at(9)}, shardlog.Entry{Seq: 9, Stamp: at(6)}, true},
		"the next message":                 {shardlog.Cursor{Seq: 10, Stamp: read}, shardlog.Entry{Seq: 10, Stamp: at(6)}, false},
		"the message that it has begun":    {shardlog.Cursor{Seq: 10, Index: 1, Stamp: read}, shardlog.Entry{Seq: 10, Stamp: at(5)}, false},
		"a newer one in the place of that": {shardlog.Cursor{Seq: 10, Index: 1, Stamp: read}, shardlog.Entry{Seq: 10, Stamp: at(6)}, true},
		"by its time, without a stamp":     {shardlog.Cursor{Seq: 10, Time: at(5)}, shardlog.Entry{Seq: 9, Stamp: at(6)}, true},
		"begun, without a stamp":           {shardlog.Cursor{Seq: 10, Index: 1, Time: at(5)}, shardlog.Entry{Seq: 10, Stamp: at(6)}, false},
		"with neither":                     {shardlog.Cursor{Seq: 10}, shardlog.Entry{Seq: 9, Stamp: at(6)}, false},
	} {
		if got := c.cursor.Skips(&c.entry); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestCursorsFromBeforeARewindVouchForNothing(t *testing.T) {
	before, after := shardlog.Cursor{Seq: 21, Floor: 21, Missed: 2}, shardlog.Cursor{Rewinds: 1, Seq: 9, Floor: 6}
	shards := []shardlog.Cursors{{"a": before}, {"a": after}}
	if got := shardlog.SentTo(shards, "a", 1); got != 6 {
		t.Errorf("every shard has been sent all before %d, want 6", got)
	}
	if after.Missed = 2; shardlog.Furthest(shards, "a") != after {
		t.Errorf("the furthest is %+v, want %+v", shardlog.Furthest(shards, "a"), after)
	}
}
