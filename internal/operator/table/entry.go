package table

import "encoding/binary"

// Entry is a key's record, or one version of it. Times are Unix nanoseconds.
type Entry struct {
	Key []byte
	// Origin is the bucket's own key, in a table that has origins.
	Origin []byte
	// Parent is what [Table.Children] finds the entry by. It may be empty.
	Parent []byte
	// Value is the caller's. It is empty for a removal.
	Value []byte
	// Changed is when the change was stored, and Expires when it runs out, or zero.
	Changed, Expires int64
	// Renewed is set on a key's newest version when a change with an earlier date is stored later. It is the
	// time at which that change was stored, and the key's lifetime counts from it. Otherwise it is zero.
	Renewed int64
	// Time is from when a history's version is in force.
	Time int64
	// Reserve is set by [Table.All] on an entry whose key has a later entry from another origin.
	// Rank then orders the key's reserves that have one Time. Zero is after all that are there.
	Reserve bool
	Rank    uint64
}

// Removal reports whether the entry says that its key has no record.
func (e *Entry) Removal() bool { return len(e.Value) == 0 }

// packed is an entry as it is held: what appendHead writes, and the value. The cold part has it
// too, so it is a stored format.
type packed []byte

func (e *Entry) appendHead(b []byte) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(e.Key))), e.Key...)
	b = binary.AppendUvarint(b, uint64(e.Time))
	b = binary.AppendUvarint(b, uint64(e.Expires))
	b = binary.AppendUvarint(b, uint64(e.Renewed))
	b = binary.LittleEndian.AppendUint64(b, uint64(e.Changed))
	b = append(binary.AppendUvarint(b, uint64(len(e.Origin))), e.Origin...)
	return append(binary.AppendUvarint(b, uint64(len(e.Parent))), e.Parent...)
}

func (e *Entry) pack() packed {
	const usualHead = 40
	size := usualHead + len(e.Key) + len(e.Origin) + len(e.Parent) + len(e.Value)
	return append(e.appendHead(make([]byte, 0, size)), e.Value...)
}

func (p packed) number() (uint64, packed) {
	if p[0] < 0x80 {
		return uint64(p[0]), p[1:]
	}
	n, width := binary.Uvarint(p)
	return n, p[width:]
}

func (p packed) sized() ([]byte, packed) {
	size, p := p.number()
	return p[:size], p[size:]
}

func (p packed) key() []byte {
	key, _ := p.sized()
	return key
}

func (p packed) time() int64 {
	_, p = p.sized()
	t, _ := p.number()
	return int64(t)
}

func (p packed) unpack() (e Entry) {
	p.unpackTo(&e)
	return e
}

func (p packed) unpackTo(e *Entry) {
	e.Key, p = p.sized()
	t, p := p.number()
	expires, p := p.number()
	renewed, p := p.number()
	e.Time, e.Expires, e.Renewed, e.Changed = int64(t), int64(expires), int64(renewed), int64(binary.LittleEndian.Uint64(p))
	e.Origin, p = p[8:].sized()
	e.Parent, e.Value = p.sized()
}
