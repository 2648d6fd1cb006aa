package view

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// A row's stored value is its state and its again as a byte each, its digest as eight bytes, its since as a
// varint, its lookups after their length, and then its touchedBy and its alteredBy. A change is its kind,
// or zero for none, then its table, sequence and index as uvarints, its time as a varint, and its key after its length.

func (r *row) appendValue(dst []byte) []byte {
	var again byte
	if r.again {
		again = 1
	}
	dst = binary.AppendVarint(binary.LittleEndian.AppendUint64(append(dst, byte(r.state), again), r.digest), r.since)
	dst = records.AppendSized(dst, []byte(r.lookups))
	return appendChange(appendChange(dst, r.touchedBy), r.alteredBy)
}

func appendChange(dst []byte, c *Change) []byte {
	if c == nil {
		return append(dst, 0)
	}
	dst = binary.AppendUvarint(append(dst, byte(c.Kind)), uint64(c.Table))
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, c.Position.Seq), uint64(c.Position.Index))
	return records.AppendSized(binary.AppendVarint(dst, c.Stored), []byte(c.key))
}

// decodeRow reads a value of the cold part, whose files have checksums.
func decodeRow(key, value []byte) *row {
	d := decoder{rest: value}
	return d.row(key)
}

// decoder reads the parts of a stored value. Past the value's end it gives zeros, and sets malformed.
type decoder struct {
	rest      []byte
	malformed bool
}

func (d *decoder) row(key []byte) *row {
	r := &row{key: string(key)}
	if head := d.bytes(2 + 8); head != nil {
		r.state, r.again, r.digest = State(head[0]), head[1] != 0, binary.LittleEndian.Uint64(head[2:])
	}
	r.since, r.lookups = d.varint(), string(d.sized())
	r.touchedBy, r.alteredBy = d.change(), d.change()
	d.malformed = d.malformed || r.state >= states
	return r
}

func (d *decoder) change() *Change {
	kind := d.uvarint()
	if kind == 0 {
		return nil
	}
	c := &Change{Kind: ChangeKind(kind), Table: int(d.uvarint())}
	c.Position.Seq, c.Position.Index = d.uvarint(), uint32(d.uvarint())
	c.Stored, c.key = d.varint(), string(d.sized())
	return c
}

func (d *decoder) bytes(n uint64) (part []byte) {
	if n > uint64(len(d.rest)) {
		d.rest, d.malformed = nil, true
		return nil
	}
	part, d.rest = d.rest[:n], d.rest[n:]
	return part
}

func (d *decoder) sized() []byte { return d.bytes(d.uvarint()) }

func (d *decoder) uvarint() uint64 {
	n, width := binary.Uvarint(d.rest)
	d.skip(width)
	return n
}

func (d *decoder) varint() int64 {
	n, width := binary.Varint(d.rest)
	d.skip(width)
	return n
}

// skip passes a number of the width that package binary has returned.
func (d *decoder) skip(width int) {
	if width <= 0 {
		d.rest, d.malformed = nil, true
		return
	}
	d.rest = d.rest[width:]
}
