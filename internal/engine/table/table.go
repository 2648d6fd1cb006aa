// Package table holds one shard's part of a table: the latest entry of each key or,
// for a history, its versions by time. Like the core, it has no clock of its own.
package table

import (
	"iter"
	"math"
)

// Options say what kind of table one is.
type Options struct {
	History bool
	// Lifetime is how long after its last change a key is forgotten. Zero is for ever.
	Lifetime int64
	// Rekeyed says that entries can be removed by their Origin.
	Rekeyed bool
}

// Table is not safe for concurrent use. The entries that it returns are valid until it changes.
type Table struct {
	options Options
	shelf   shelf
	history *history // the shelf, if it is one
	// keyOf has, by origin, the key whose newest entry is from it.
	keyOf    map[string]string
	expiries alarms
}

// shelf is what the two kinds of table differ in.
type shelf interface {
	// newest returns a key's entry, or its version with the latest time, or nil.
	newest(key []byte) packed
	put(e *Entry)
	forget(key []byte)
	all(yield func(Entry) bool)
	size() Size
}

// Size is what a table holds.
type Size struct {
	Keys, Entries int
	Bytes         int64 // about what they take in memory
}

// New returns an empty table.
func New(options Options) *Table {
	t := &Table{options: options, shelf: newLatest(), keyOf: map[string]string{}}
	if options.History {
		t.history = &history{keys: map[string][]packed{}}
		t.shelf = t.history
	}
	return t
}

// Size returns what the table holds.
func (t *Table) Size() Size { return t.shelf.size() }

// All yields every entry, and a key's versions from the earliest.
func (t *Table) All() iter.Seq[Entry] { return t.shelf.all }

// Newest sets e to a key's entry, or its version with the latest time, or else to a removal.
// It is asked for each row, and returning an entry would copy it several times.
func (t *Table) Newest(key []byte, e *Entry) (found bool) {
	p := t.shelf.newest(key)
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

// Apply makes a change. If its origin had another key until now, that one is removed.
func (t *Table) Apply(change *Entry) {
	if key, known := t.keyOf[string(change.Origin)]; known && key != string(change.Key) {
		was, _ := t.newest([]byte(key))
		t.Load(&Entry{Key: []byte(key), Changed: change.Changed, Time: max(change.Time, was.Time)})
	}
	if len(change.Key) == 0 {
		return
	}
	if t.Load(change); t.history != nil {
		t.renew(change)
	}
}

// renew has a key last as long as a change says that is dated before its newest version.
func (t *Table) renew(change *Entry) {
	if newest, _ := t.newest(change.Key); newest.Time > change.Time {
		newest.Renewed, newest.Expires = change.Changed, change.Expires
		t.Load(&newest)
	}
}

// Load puts back an entry that All has yielded.
func (t *Table) Load(e *Entry) {
	t.disown(e.Key)
	if e.Removal() && t.history == nil {
		t.shelf.forget(e.Key)
		return
	}
	t.shelf.put(e)
	if t.options.Rekeyed {
		t.own(e.Key)
	}
	if t.expiry(e) != math.MaxInt64 {
		t.expiries.set(e, t.shelf, t.expiry)
	}
}

// own leaves an origin to another key that has it: this is then an old version being put back.
func (t *Table) own(key []byte) {
	newest, _ := t.newest(key)
	if _, owned := t.keyOf[string(newest.Origin)]; !owned && !newest.Removal() {
		t.keyOf[string(newest.Origin)] = string(key)
	}
}

func (t *Table) disown(key []byte) {
	if !t.options.Rekeyed {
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
	for len(t.expiries) > 0 && t.expiries[0].at <= now {
		key := []byte(t.expiries.pop().key)
		if e, found := t.newest(key); found && t.expiry(&e) <= now {
			t.disown(key)
			t.shelf.forget(key)
		}
	}
}
