// Package table holds one shard's part of a table: the latest entry of each key or,
// for a history, its versions by time. It has no clock of its own.
//
// A table may be keyed by a field of a bucket's values. The bucket's own key is then the
// entry's origin, and several origins may claim one key of the table.
package table

import (
	"bytes"
	"iter"
	"math"
)

// Options say what kind of table one is.
type Options struct {
	History bool
	// Lifetime is how long after its last change a key is forgotten. Zero is for ever.
	Lifetime int64
	// Origins says that a change is about the entry of its Origin, and that several origins may have one key.
	Origins bool
	// Foreign, if set, reports whether a key belongs to another shard, which holds the key too. Such keys are
	// left out of Size.Keys, so that each is counted once.
	Foreign func(key []byte) bool
	// ByV2 is for a replay of version 2.
	ByV2 bool
}

// Table is not safe for concurrent use. The entries that it returns are valid until it changes.
type Table struct {
	options Options
	entries entryStore
	history *history // the same as entries, in a history
	// keyOf has, by origin, the key whose newest entry is from it.
	keyOf    map[string]string
	reserves reserves
	expiries alarms
}

// entryStore is what the two kinds of table differ in.
type entryStore interface {
	// newest returns a key's entry, or its version with the latest time, or nil.
	newest(key []byte) packed
	put(e *Entry)
	forget(key []byte)
	all(yield func(Entry) bool)
	size() Size
}

// Size is what a table holds.
type Size struct {
	// Keys leaves out the foreign ones. Entries counts a history's versions, and no reserves.
	Keys, Entries, Reserves int
	Bytes                   int64 // about what they take in memory
}

// tally keeps the size of an entryStore.
type tally struct {
	Size
	foreign func(key []byte) bool
}

func (t *tally) countKey(sign int, key []byte) {
	if t.foreign == nil || !t.foreign(key) {
		t.Keys += sign
	}
}

// New returns an empty table.
func New(options Options) *Table {
	held := tally{foreign: options.Foreign}
	t := &Table{options: options, entries: newLatest(held), keyOf: map[string]string{}}
	t.reserves = newReserves(t.expiry)
	if options.History {
		t.history = &history{keys: map[string][]packed{}, held: held}
		t.entries = t.history
	}
	return t
}

// Size returns what the table holds.
func (t *Table) Size() Size {
	size := t.entries.size()
	size.Reserves, size.Bytes = len(t.reserves.byOrigin), size.Bytes+t.reserves.bytes
	return size
}

// All yields every entry, and a key's versions from the earliest, and then the reserves.
func (t *Table) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for e := range t.entries.all {
			if !yield(e) {
				return
			}
		}
		t.reserves.all(yield)
	}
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
		for _, v := range t.history.keys[string(key)] {
			versions = append(versions, v.unpack())
		}
	} else if e, found := t.newest(key); found {
		versions = append(versions, e)
	}
	return versions
}

// At returns the version of a history's key that is in force at a time.
func (t *Table) At(key []byte, time int64) (Entry, bool) { return t.history.at(key, time) }

// Prune lets go of the versions of a history that are not in force at or after a time.
func (t *Table) Prune(horizon int64) { t.history.prune(horizon) }

// Apply makes a change. If the change's origin had another key until now, the origin releases that key.
func (t *Table) Apply(change *Entry) {
	if t.options.Origins {
		t.reserves.remove(change.Origin)
		key, known := t.keyOf[string(change.Origin)]
		if known && (key != string(change.Key) || change.Removal() && t.reserves.byKey[key] != nil) {
			t.releaseKey([]byte(key), change)
		}
	}
	if len(change.Key) == 0 || t.keepsReserves() && !t.reserveEarlier(change) {
		return
	}
	if t.Load(change); t.history != nil {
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
	t.Load(&next)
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

// Load puts back an entry that All has yielded.
func (t *Table) Load(e *Entry) {
	if e.Reserve {
		t.reserves.add(e)
		return
	}
	t.unindexOrigin(e.Key)
	if e.Removal() && t.history == nil {
		t.entries.forget(e.Key)
		return
	}
	t.entries.put(e)
	if t.options.Origins {
		t.indexOrigin(e.Key)
	}
	if at := t.expiry(e); at != math.MaxInt64 {
		t.expiries.set(alarm{at, string(e.Key)}, t.entries.size().Entries, t.entries.all, func(e *Entry) alarm { return alarm{t.expiry(e), string(e.Key)} })
	}
}

// indexOrigin notes the origin of a key's newest entry in keyOf. If another key has that origin
// already, the entry is an old version being put back, and the other key keeps the origin.
func (t *Table) indexOrigin(key []byte) {
	newest, _ := t.newest(key)
	if _, owned := t.keyOf[string(newest.Origin)]; !owned && !newest.Removal() && len(newest.Origin) > 0 {
		t.keyOf[string(newest.Origin)] = string(key)
	}
}

func (t *Table) unindexOrigin(key []byte) {
	if !t.options.Origins {
		return
	}
	if was, found := t.newest(key); found && t.keyOf[string(was.Origin)] == string(key) {
		delete(t.keyOf, string(was.Origin))
	}
}

func (t *Table) expiry(e *Entry) int64 {
	at := int64(math.MaxInt64)
	if e.Expires != 0 {
		at = e.Expires
	}
	if t.options.Lifetime > 0 {
		at = min(at, max(e.Changed, e.Renewed)+t.options.Lifetime)
	}
	return at
}

// Expire forgets the keys whose newest entry has run out by a time.
func (t *Table) Expire(now int64) {
	t.reserves.expire(now)
	for len(t.expiries) > 0 && t.expiries[0].at <= now {
		key := []byte(t.expiries.pop().key)
		if e, found := t.newest(key); found && t.expiry(&e) <= now {
			t.unindexOrigin(key)
			t.entries.forget(key)
			if reserve, found := t.reserves.take(key); found {
				t.Load(&reserve)
			}
		}
	}
}
