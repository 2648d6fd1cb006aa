package explain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// tableKey is a key of a table.
type tableKey struct {
	table string
	key   Key
}

// entry is what a table holds for a key, in the committed state.
type entry struct {
	tableKey
	history  bool
	versions []entryVersion // the newest few, earliest first
	earlier  int            // how many more there are
}

// entryVersion is a copy of a [lookup.Version], which stays valid after the operator is dropped.
type entryVersion struct {
	body          string // empty for a removal
	since, stored time.Time
}

// searchTables adds to each story the table entries that its records look up. It replays the keys'
// shards a second time, because those entries are known only now, and keeping every shard's
// operator would have taken too much memory.
func (q *search) searchTables(ctx context.Context) error {
	for number := range q.searchedShards {
		wanted := map[*story][]tableKey{}
		for _, st := range q.stories {
			if keys := q.lookedUp(st); st.shard == number && len(keys) > 0 {
				wanted[st] = keys
			}
		}
		if len(wanted) == 0 {
			continue
		}
		err := q.inspect(ctx, number, func(_ *mark.Mark, core form.Operator, _ *replay.Damage) error {
			if core == nil {
				return nil // the caveats say why
			}
			for st, keys := range wanted {
				for _, k := range keys {
					st.entries = append(st.entries, entryOf(core, k))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lookedUp returns the keys of tables that bear on a story, starting with the keys of its newest records.
func (q *search) lookedUp(st *story) (keys []tableKey) {
	add := func(table string, key Key) {
		known := slices.ContainsFunc(keys, func(k tableKey) bool { return k.table == table && slices.Equal(k.key, key) })
		if len(key) > 0 && !known && len(keys) < mostLookups && spec.KindOf(q.store.Spec, spec.InputIndex(q.store.Spec, table)).IsTable() {
			keys = append(keys, tableKey{table, key})
		}
	}
	add(q.Table, st.key)
	for _, r := range slices.Backward(st.inOrder()) {
		for _, l := range r.replayed.lookups {
			add(l.Table, l.Key)
		}
		for _, l := range append(slices.Clip(r.rowLetters), r.letter) {
			if l != nil {
				add(l.Table, l.LookupKey)
			}
		}
		if r.queued != nil {
			add(r.queued.table, r.queued.key)
		}
	}
	return keys
}

func entryOf(core form.Operator, k tableKey) entry {
	const mostVersions = 5
	versions := core.Versions(k.table, k.key)
	e := entry{tableKey: k, history: spec.Input(core.Spec(), spec.InputIndex(core.Spec(), k.table)).Time != "", earlier: max(len(versions)-mostVersions, 0)}
	for _, v := range versions[e.earlier:] {
		e.versions = append(e.versions, entryVersion{excerpt(v.Data), v.Since, v.Stored})
	}
	return e
}

func (e entry) lines() []string {
	if len(e.versions) == 0 {
		return []string{fmt.Sprintf("table %s now has nothing for %s", e.table, e.key)}
	}
	last := slices.MaxFunc(e.versions, func(a, b entryVersion) int { return a.stored.Compare(b.stored) })
	lines := []string{fmt.Sprintf("table %s now has %s, last changed %s", e.table, e.key, moment(last.stored))}
	if e.earlier > 0 {
		lines = append(lines, fmt.Sprintf("  (and %d more before these)", e.earlier))
	}
	for _, v := range e.versions {
		switch {
		case !e.history:
			lines = append(lines, "  "+v.body)
		case v.body == "":
			lines = append(lines, "  from "+moment(v.since)+": removed")
		default:
			lines = append(lines, "  from "+moment(v.since)+": "+v.body)
		}
	}
	return lines
}

// changed is the fate of a table's change that has been read, and has no letter.
func (h *searchedShard) changed(r *finding) (text string) {
	switch {
	case r.replayed.fate == operator.Filtered && r.removes:
		text = "removed the key: " + r.replayed.detail
	case r.replayed.fate == operator.Filtered:
		text = "ignored: " + r.replayed.detail
	case r.replayed.fate == operator.Dead:
		text = h.byReplay(r).text
	case r.leaves:
		text = "took the record out of this array: it was deleted, or belongs to another"
	case r.removes:
		text = "removed the key"
	default:
		text = "applied"
	}
	if counts := h.counts(r.source); !h.faithful && (r.replayed.fate != operator.Changed || counts.Filtered > 0 || slices.Max(counts.Dead[:]) > 0) {
		return "probably " + text
	}
	return text
}
