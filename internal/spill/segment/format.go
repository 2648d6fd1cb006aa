// Package segment is one immutable file of cold entries, and the set of those that have been removed.
//
// The file is a Pebble sstable with four sections, told apart by the first byte of their keys:
//
//	e  hash, key's length, key, sub  →  number, due's length, due, value     the entries, numbered in this order
//	f  page                          →  a page of the Bloom filter of the keys
//	n  number / 64                   →  that entry's key in section e        to jump over removed entries
//	t  escaped due, number           →  the key in section e, and perhaps the value
//
// An entry is removed by setting its bit, so no file has a tombstone and no file hides another's entry.
package segment

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// The sections.
const (
	entrySection  = 'e'
	filterSection = 'f'
	numberSection = 'n'
	dueSection    = 't'
)

const (
	// numberStride is how many entries lie between two that section n names.
	numberStride = 64
	// A value of up to inlineValue bytes is in section t too, so that the entries that fall due are read in one pass.
	inlineValue = 32
	hashSize    = 8
	numberSize  = 4
)

var be = binary.BigEndian

// Key is a key in section e, or the start of one.
type Key []byte

// AppendKey appends the Key of an entry. With no sub, it is the start of the Key of each of a key's entries.
func AppendKey(dst Key, key, sub []byte) Key {
	dst = be.AppendUint64(append(dst, entrySection), xxhash.Sum64(key))
	return append(appendSized(dst, key), sub...)
}

func (k Key) hash() uint64 { return be.Uint64(k[1:]) }

func (k Key) split() (key, sub []byte) { return cutSized(k[1+hashSize:]) }

func appendSized(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func cutSized(b []byte) (part, rest []byte) {
	size, width := binary.Uvarint(b)
	return b[width:][:size:size], b[width:][size:]
}

func numberedKey(dst []byte, section byte, n uint32) []byte {
	return be.AppendUint32(append(dst, section), n)
}

func cutNumber(value []byte) (number uint32, rest []byte) {
	n, width := binary.Uvarint(value)
	return uint32(n), value[width:]
}

func decodeEntry(key Key, value []byte) (e cold.Entry) {
	e.Key, e.Sub = key.split()
	e.Place.Number, value = cutNumber(value)
	e.Due, e.Value = cutSized(value)
	return e
}

// appendDueKey appends a key of section t. A zero byte of due is followed by 1, and due ends
// with two zeros, so that these keys sort as their dues do.
func appendDueKey(dst, due []byte, number uint32) []byte {
	dst = append(dst, dueSection)
	for _, c := range due {
		if dst = append(dst, c); c == 0 {
			dst = append(dst, 1)
		}
	}
	return be.AppendUint32(append(dst, 0, 0), number)
}

// appendDue appends the due in a key of section t.
func appendDue(dst, key []byte) []byte {
	for i := 1; i < len(key)-2-numberSize; i++ {
		if dst = append(dst, key[i]); key[i] == 0 {
			i++
		}
	}
	return dst
}

func numberOfDue(key []byte) uint32 { return be.Uint32(key[len(key)-numberSize:]) }

// appendDueValue appends a value of section t: the Key after its length, and then 1 and the value if the value is small.
func appendDueValue(dst []byte, key Key, value []byte) []byte {
	if dst = appendSized(dst, key); len(value) <= inlineValue {
		dst = append(append(dst, 1), value...)
	}
	return dst
}
