package lookup

import (
	"encoding/binary"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// packer makes the values of entries. Each value is valid until the next.
type packer struct {
	reader *record.Reader
	codec  *records.Codec

	// Scratch space.
	value  []byte
	record record.Record
}

// pack packs the record that the reader has just scanned.
func (p *packer) pack(t *Table, rec *record.Record, data []byte) records.Blob {
	held := p.codec.Contents(rec, t.input, nil, data)
	if !p.reader.KeepsSubject(t.input) || t.keyedByBucket() {
		held.Subject = nil
	}
	held.Header = p.reader.KeptHeader(t.input, rec)
	p.codec.AddFields(t.input, &held)
	p.value = held.AppendBlob(p.value[:0])
	return p.value
}

// packAgain scans and packs a record that an entry had. It has no data for a removal, whose value is
// nil. whole says that the record was not narrowed to a table's fields.
func (p *packer) packAgain(t *Table, rec record.Record, whole bool) (records.Blob, error) {
	if len(rec.Data) == 0 {
		return nil, nil
	}
	p.record = rec
	data, err := p.reader.NarrowAgain(t.input, &p.record, whole)
	if err != nil {
		return nil, err
	}
	return p.pack(t, &p.record, data), nil
}

// coldPacker returns the packer for what is read from the cold part. It has a reader of its own, since the
// operator's reader is then in the middle of a record or a row.
func (ts *Tables) coldPacker() *packer {
	if ts.second == nil {
		codec, reader := ts.codec.Twin()
		ts.second = &packer{reader: reader, codec: codec}
	}
	ts.second.reader.Now = ts.reader.Now
	return ts.second
}

// coldValues implements [table.Values]. The cold part has what a snapshot has of a value.
type coldValues struct {
	tables *Tables
	table  *Table
}

func (coldValues) AppendFrozen(dst []byte, e *table.Entry) []byte { return appendContents(dst, e) }

func (v coldValues) Thaw(e *table.Entry) (value []byte) {
	var held records.Contents
	_, err := cutParts(e.Value, &held.Subject, &held.Header, &held.Data)
	if err == nil {
		value, err = v.tables.coldPacker().packAgain(v.table, v.table.recordOf(e, held), len(v.table.Fields) == 0)
	}
	if err != nil {
		v.tables.cold.Fail(fmt.Errorf("an entry of table %s: %w", v.table.Name, err))
	}
	return value
}

func appendContents(b []byte, e *table.Entry) []byte {
	held := contentsOf(e)
	return records.AppendSized(records.AppendSized(records.AppendSized(b, held.Subject), held.Header), held.Data)
}

// cutParts is the reverse of [records.AppendSized], for each part in turn.
func cutParts(b []byte, parts ...*[]byte) (rest []byte, _ error) {
	for _, part := range parts {
		size, width := binary.Uvarint(b)
		if width <= 0 || size > uint64(len(b)-width) {
			return nil, frames.ErrMalformed
		}
		*part, b = b[width:][:size], b[width:][size:]
	}
	return b, nil
}
