package lookup

import (
	"bytes"
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Tables that take over from those of a join with fewer shards keep only their own shard's share.

// divides reports whether table t gets only a share of the entries that it had in the tables from.
func (ts *Tables) divides(t *Table, from *Tables) bool {
	return from.join.Shards != ts.join.Shards && spec.Divided(ts.join, t.Table)
}

// keepShareOf reports whether this shard has an entry of a divided table. In a history with many, a version
// that is in another shard's group becomes a removal, since it ends the version before it.
func (ts *Tables) keepShareOf(t *Table, e *table.Entry) bool {
	switch {
	case !t.options.Parents:
		value, encoded := t.Decode(e.Key)
		return ts.owns(e.Key) || encoded && ts.owns(value)
	case len(e.Parent) > 0 && ts.owns(e.Parent), len(e.Parent) == 0 && ts.owns(e.Key):
		return true
	}
	e.Parent, e.Value = nil, nil
	return t.history()
}

// takesRow reports whether a waiting row of the tables from, with a key, is to wait in these tables.
// A row without a key stays in the shard where it is.
func (ts *Tables) takesRow(from *Tables, key []byte) bool {
	if len(key) == 0 {
		return from.shard == ts.shard
	}
	return ts.owns(key)
}

func (ts *Tables) owns(key []byte) bool { return record.ShardOfKey(ts.join.Shards, key) == ts.shard }

// keepOnly removes every row, hot or cold, whose key keep rejects.
func (w *WaitingRows) keepOnly(keep func(key []byte) bool) {
	sift := func(queueKey []byte) {
		key := queueKey
		if key[0] == keylessQueue {
			key = nil
		}
		if keep(key) {
			return
		}
		if q := w.queueOf(queueKey); q != nil {
			for w.Unblock(q.first); q.first != nil; {
				w.Remove(q.first)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.queues)) {
		sift([]byte(key))
	}
	for e := range w.ages.cold.All() {
		sift(bytes.Clone(e.Key))
	}
}
