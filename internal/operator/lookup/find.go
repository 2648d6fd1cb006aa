package lookup

import (
	"bytes"
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Find looks a key up with no row and no wait, as of the last lookup's date in a history. An empty key is a miss.
// The table keeps what it was asked and what it found until it is asked again.
func (t *Table) Find(key []byte) bool {
	if t.asked, t.found = append(t.asked[:0], key...), (table.Entry{}); len(key) > 0 {
		t.find(t.asOf)
	}
	return !t.found.Removal()
}

// FindExactly is like Find, but does not try the key's encoded form.
func (t *Table) FindExactly(key []byte) bool {
	t.asked = append(t.asked[:0], key...)
	t.findKey(t.asked, t.asOf)
	return !t.found.Removal()
}

// Members looks a group up in a table with many. It makes each of the group's entries the one found, in order of
// key, and calls visit, which may look up other tables only.
func (t *Table) Members(group []byte, visit func()) {
	t.asked, t.found = append(t.asked[:0], group...), table.Entry{}
	for t.found = range t.entries.Children(t.asked, t.asOf) {
		visit()
	}
}

// Keys yields each key that the table has, in no order. The loop may look keys up, but must not change the table
// or have it spill.
func (t *Table) Keys() iter.Seq[[]byte] { return t.entries.Keys() }

// find looks for the key that is asked for, in a history as of a time.
func (t *Table) find(at int64) {
	if t.findKey(t.asked, at); !t.encodedKeys || !t.found.Removal() && !record.MayBeEncoded(t.asked) {
		return
	}
	// The key may be the encoded form of another value, so its own encoded form counts first.
	if t.otherForm = record.AppendEncodedKey(t.otherForm[:0], t.asked); !bytes.Equal(t.otherForm, t.asked) {
		plain := t.found
		if t.findKey(t.otherForm, at); t.found.Removal() {
			t.found = plain
		}
	}
}

func (t *Table) findKey(key []byte, at int64) {
	if t.history() {
		t.found, _ = t.entries.At(key, at)
	} else {
		t.entries.Newest(key, &t.found)
	}
}

// Decode returns the value that a key stands for, if the key is an encoded one.
func (t *Table) Decode(key []byte) (value []byte, encoded bool) {
	if !t.encodedKeys {
		return nil, false
	}
	return record.AppendDecodedKey(nil, key)
}
