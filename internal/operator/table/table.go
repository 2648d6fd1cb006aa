// Package table holds one shard's part of a table: the latest entry of each key or,
// for a history, its versions by time. It has no clock of its own.
//
// A table may be keyed by a field of a bucket's values. The bucket's own key is then the
// entry's origin, and several origins may claim one key of the table.
//
// Entries that have spilled are read where they are. A change to one moves it back to memory.
package table

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
)

// Options say what kind of table one is.
type Options struct {
	// Cold has the table's cold part, in spaces that are named after Name. Nil is [cold.None].
	Cold cold.Store
	Name string
	// Values is nil if the cold part can have the entries' values as they are.
	Values Values

	History bool
	// Parents says that [Table.Children] may be called.
	Parents bool
	// Lifetime is how long after its last change a key is forgotten. Zero is for ever. Cold entries
	// depend on it, so they must be loaded anew when it changes.
	Lifetime int64
	// Origins says that a change is about the entry of its Origin, and that several origins may have one key.
	Origins bool
	// Foreign, if set, reports whether a key belongs to another shard, which holds the key too. Such keys are
	// left out of Size.Keys, so that each is counted once.
	Foreign func(key []byte) bool
	// Changed, if set, is called after each change to a key's entry in a table that is no history, with the
	// entry before and after. Either may be a removal, and both have the key. It must not change the table.
	Changed func(was, now *Entry)
	// ByV2 is for a replay of version 2.
	ByV2 bool
}

// Table is not safe for concurrent use. The entries that it returns are valid until it changes.
type Table struct {
	*common
	entries entryStore
	history *history // the same as entries, in a history
	// keyOf has, by origin, the key whose newest entry is from it.
	keyOf    *sorted.Map
	reserves *reserves

	// Scratch space for a call of Changed.
	was, now Entry
	wasData  packed
}

// entryStore is what the two kinds of table differ in.
type entryStore interface {
	cold.Hot
	// newest returns a key's entry, or its version with the latest time, or nil.
	newest(key []byte) packed
	put(e *Entry)
	forget(key []byte)
	// nextExpiry returns the time of the first alarm, and popExpiry the alarm. It goes off again
	// only if its key has expired and is not forgotten.
	nextExpiry() int64
	popExpiry() alarm

	all(yield func(Entry) bool)
	hotEntries(yield func(Entry) bool)
	allKeys(yield func([]byte) bool)
	size() (hot, spilled int, hotBytes int64)
	// detach keeps the cold entries for reading, and leaves the table's spaces empty.
	detach()
	clearCold()
}

// Size is what a table holds.
type Size struct {
	// Keys leaves out the foreign ones. Entries counts a history's versions, and no reserves.
	Keys, Entries, Reserves int
	Bytes                   int64 // about what they would take if all were in memory
}

// Rebind has the table call the Values and Changed of other options, which must not differ in anything else.
func (t *Table) Rebind(options Options) {
	t.options.Values, t.options.Changed = options.Values, options.Changed
}

// New returns a table that has only what its cold part has: see [Table.RestoreCold].
func New(options Options) *Table {
	if options.Cold == nil {
		options.Cold = cold.None
	}
	t := new(Table)
	t.open(options)
	return t
}

// Size returns what the table holds.
func (t *Table) Size() Size {
	hot, spilled, hotBytes := t.entries.size()
	return Size{t.state.Keys, hot + spilled, t.reserves.byKey.Len(), hotBytes + t.reserves.hotBytes + t.state.Bytes}
}

// Newest sets e to a key's entry, or its version with the latest time, or else to a removal.
// It is asked for each row, and returning an entry would copy it several times.
func (t *Table) Newest(key []byte, e *Entry) (found bool) {
	p := t.entries.newest(key)
	if p == nil {
		*e = Entry{}
		return false
	}
	p.unpackTo(e)
	return true
}

func (t *Table) newest(key []byte) (e Entry, found bool) {
	found = t.Newest(key, &e)
	return e, found
}

// Versions returns all that the table has of a key, earliest first.
func (t *Table) Versions(key []byte) (versions []Entry) {
	if t.history != nil {
		t.history.versions(key, func(e Entry) bool {
			versions = append(versions, e)
			return true
		})
		slices.SortFunc(versions, func(a, b Entry) int { return cmp.Compare(a.Time, b.Time) })
	} else if e, found := t.newest(key); found {
		versions = append(versions, e)
	}
	return versions
}

// At returns the version of a history's key that is in force at a time.
func (t *Table) At(key []byte, time int64) (e Entry, found bool) {
	if p := t.history.at(key, time); p != nil {
		p.unpackTo(&e)
	}
	return e, !e.Removal()
}

// Prune lets go of the versions of a history that are not in force at or after a time.
func (t *Table) Prune(horizon int64) { t.history.prune(horizon) }

// Apply makes a change. If the change's origin had another key until now, the origin releases that key.
func (t *Table) Apply(change *Entry) {
	if t.options.Origins {
		t.reserves.remove(change.Origin)
		key, known := t.keyOf.Get(change.Origin, nil)
		if known && (!bytes.Equal(key, change.Key) || change.Removal() && t.reserves.has(key)) {
			t.releaseKey(key, change)
		}
	}
	if len(change.Key) == 0 || t.keepsReserves() && !t.reserveEarlier(change) {
		return
	}
	if t.set(change); t.history != nil {
		t.renew(change)
	}
}

// releaseKey hands a key to its latest reserve, or removes it if it has none.
func (t *Table) releaseKey(key []byte, change *Entry) {
	was, _ := t.newest(key)
	next, found := t.reserves.take(key)
	if !found {
		next = Entry{Key: key, Changed: change.Changed}
	}
	next.Time = max(change.Time, was.Time)
	t.set(&next)
}

// reserveEarlier handles a change whose key already has an entry from another origin. Whichever of the two is
// earlier is kept as a reserve. It returns false if the change must not be applied: a removal must leave
// another origin's entry alone.
func (t *Table) reserveEarlier(change *Entry) bool {
	was, _ := t.newest(change.Key)
	switch {
	case was.Removal() || len(was.Origin) == 0 || bytes.Equal(was.Origin, change.Origin):
	case change.Removal():
		return false
	case change.Time < was.Time:
		t.reserves.add(change)
	default:
		t.reserves.add(&was)
	}
	return true
}

// renew restarts a key's lifetime after a change that is dated before the key's newest version. Expiry goes by
// the newest version, so renew copies the change's stored time and expiry to that version.
func (t *Table) renew(change *Entry) {
	if newest, _ := t.newest(change.Key); newest.Time > change.Time {
		newest.Renewed, newest.Expires = change.Changed, change.Expires
		t.Load(&newest)
	}
}

// set is Load for a change, which it reports.
func (t *Table) set(e *Entry) {
	if t.options.Changed == nil {
		t.Load(e)
		return
	}
	switch p := t.entries.newest(e.Key); {
	case p != nil:
		t.wasData = append(t.wasData[:0], p...)
		t.wasData.unpackTo(&t.was)
	case e.Removal() && t.history == nil: // as most changes are to most shards, in a table with many
		return
	default:
		t.was = Entry{Key: e.Key}
	}
	t.now = *e
	if t.Load(e); t.now.Removal() {
		t.now.Parent = nil
	}
	if !t.was.Removal() || !t.now.Removal() {
		t.options.Changed(&t.was, &t.now)
	}
}

// Load puts back an entry that All or Hot has yielded.
func (t *Table) Load(e *Entry) {
	if e.Reserve {
		t.reserves.add(e)
		return
	}
	if t.options.Origins {
		t.indexOrigin(e)
	}
	if e.Removal() && t.history == nil {
		t.entries.forget(e.Key)
	} else {
		t.entries.put(e)
	}
}

// indexOrigin brings keyOf up to date for an entry that is about to be put. If another key has the entry's
// origin already, the entry is an old version being put back, and the other key keeps the origin.
func (t *Table) indexOrigin(e *Entry) {
	if was, found := t.newest(e.Key); found {
		if t.history != nil && was.Time > e.Time {
			return
		}
		t.unindexOrigin(&was)
	}
	if _, owned := t.keyOf.Get(e.Origin, nil); !owned && !e.Removal() && len(e.Origin) > 0 {
		t.keyOf.Put(e.Origin, nil, e.Key)
	}
}

func (t *Table) unindexOrigin(newest *Entry) {
	if key, _ := t.keyOf.Get(newest.Origin, nil); bytes.Equal(key, newest.Key) {
		t.keyOf.Delete(newest.Origin, nil)
	}
}

// Expiry returns when an entry runs out, if it is its key's newest. It is the greatest time if it never does.
func (t *Table) Expiry(e *Entry) int64 { return t.expiry(e) }

// NextExpiry returns a time before which no key expires. It is the greatest time if none will.
func (t *Table) NextExpiry() int64 { return t.entries.nextExpiry() }

// Expire forgets the keys whose newest entry has run out by a time, in the order of their expiry and
// then of their keys. It may have the table spill.
func (t *Table) Expire(now int64) {
	if now = min(now, never-1); t.options.Origins {
		t.reserves.expire(now)
	}
	for t.entries.nextExpiry() <= now && t.sound() {
		first := t.entries.popExpiry()
		if e, found := t.newest([]byte(first.key)); found && t.expiry(&e) == first.at {
			t.expire([]byte(first.key), &e)
		}
	}
}

// expire gives a key to its latest reserve, or forgets it.
func (t *Table) expire(key []byte, newest *Entry) {
	if t.history != nil {
		t.unindexOrigin(newest)
		t.entries.forget(key)
	}
	if reserve, found := t.reserves.take(key); found {
		t.set(&reserve)
		t.options.Cold.FitPart(t)
	} else if t.history == nil {
		t.set(&Entry{Key: key})
	}
}
