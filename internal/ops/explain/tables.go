package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// tableKey is a key of a table.
type tableKey struct {
	table string
	key   Key
}

// Entry is what a table holds for a key, in the committed state.
type Entry struct {
	Table string `json:"table"`
	Key   Key    `json:"key"`
	// Versions are the newest few, earliest first. Earlier counts the others.
	Versions []Version `json:"versions"`
	Earlier  int       `json:"earlier,omitempty"`
}

// Version is one record of an [Entry].
type Version struct {
	Excerpt string    `json:"excerpt,omitempty"` // empty for a removal
	Since   time.Time `json:"since,omitzero"`    // only in a history
	Stored  time.Time `json:"stored"`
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
					st.entries = append(st.entries, entryOf(core, k, q.status.Time))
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

func entryOf(core form.Operator, k tableKey, now time.Time) Entry {
	const mostVersions = 5
	versions, history := lookup.Unexpired(core.Versions(k.table, k.key), now), spec.Input(core.Spec(), spec.InputIndex(core.Spec(), k.table)).Time != ""
	e := Entry{Table: k.table, Key: k.key, Versions: []Version{}, Earlier: max(len(versions)-mostVersions, 0)}
	for _, v := range versions[e.Earlier:] {
		version := Version{Excerpt: excerpt(v.Data), Stored: v.Stored.UTC()}
		if history {
			version.Since = v.Since.UTC()
		}
		e.Versions = append(e.Versions, version)
	}
	return e
}

func (e Entry) lines() []string {
	if len(e.Versions) == 0 {
		return []string{fmt.Sprintf("table %s now has nothing for %s", e.Table, e.Key)}
	}
	last := slices.MaxFunc(e.Versions, func(a, b Version) int { return a.Stored.Compare(b.Stored) })
	lines := []string{fmt.Sprintf("table %s now has %s, last changed %s", e.Table, e.Key, moment(last.Stored))}
	if e.Earlier > 0 {
		lines = append(lines, fmt.Sprintf("  (and %d more before these)", e.Earlier))
	}
	for _, v := range e.Versions {
		text := cmp.Or(v.Excerpt, "removed")
		if !v.Since.IsZero() {
			text = "from " + moment(v.Since) + ": " + text
		}
		lines = append(lines, "  "+text)
	}
	return lines
}

// changed is the fate of a table's change that has been read, and has no letter.
func (h *searchedShard) changed(r *finding) (f fate) {
	switch {
	case r.replayed.fate == operator.Filtered && r.removes:
		f = removedKey.and(": " + r.replayed.detail)
	case r.replayed.fate == operator.Filtered:
		f = isIgnored.and(": " + r.replayed.detail)
	case r.replayed.fate == operator.Dead:
		f = h.byReplay(r).lacking(nil)
	case r.leaves:
		f = leftTheArray.and(": it was deleted, or belongs to another")
	case r.removes:
		f.outcome = removedKey
	default:
		f.outcome = isApplied
	}
	counts := h.counts(r.source)
	f.probably = !h.faithful && (r.replayed.fate != operator.Changed || counts.Filtered > 0 || slices.Max(counts.Dead[:]) > 0)
	return f
}
