package lookup

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// In a snapshot, each table's entries come first, one to a frame. An entry is four times as
// varints, then its key, origin, subject, header and data, each after its length as a uvarint,
// and then perhaps parentSign and its parent, likewise, and reserveSign and its rank. The waiting rows follow.

const parentSign, reserveSign = "p", "r"

// TablesHeader is what a snapshot's header says of [Tables].
type TablesHeader struct {
	Tables []tableHeader `json:"tables,omitempty"`
	rowsHeader
}

type tableHeader struct {
	tableState
	Entries int `json:"entries"` // in memory
	// The rest is set only for a table that has spilled.
	Cold *table.ColdState `json:"cold,omitempty"`
	Sum  *uint64          `json:"sum,omitempty"`
}

// Header describes the frames that Save writes.
func (ts *Tables) Header() TablesHeader {
	header := TablesHeader{rowsHeader: ts.Waiting.header()}
	for _, t := range ts.list {
		own := tableHeader{tableState: t.state, Cold: t.entries.ColdState()}
		if _, own.Entries = t.entries.Hot(); own.Cold != nil && t.copy != nil {
			own.Sum = new(t.copy.sum)
		}
		header.Tables = append(header.Tables, own)
	}
	return header
}

// Save writes the entries and the waiting rows that are in memory.
func (ts *Tables) Save(w *frames.Writer) error {
	var body []byte
	for _, t := range ts.list {
		entries, _ := t.entries.Hot()
		for e := range entries {
			body = appendEntry(body[:0], &e)
			if err := w.Write(body); err != nil {
				return err
			}
		}
	}
	return ts.Waiting.save(w)
}

// Restore fills empty tables with what Save wrote.
func (ts *Tables) Restore(header TablesHeader, r *frames.Reader) error {
	if len(header.Tables) != len(ts.list) {
		return fmt.Errorf("the list of tables: %w", frames.ErrMalformed)
	}
	for i, t := range ts.list {
		own := header.Tables[i]
		load := cold.Fitting(ts.cold, t.entries, func(b []byte) error { return ts.restoreEntry(t, b) })
		if err := r.Each("table "+t.Name+", entry", own.Entries, load); err != nil {
			return err
		}
		if t.state = own.tableState; own.Sum != nil {
			t.copy = &copySum{sum: *own.Sum}
		}
		t.entries.RestoreCold(own.Cold)
	}
	return ts.Waiting.restore(header.rowsHeader, r)
}

func appendEntry(b []byte, e *table.Entry) []byte {
	for _, t := range [...]int64{e.Changed, e.Renewed, e.Expires, e.Time} {
		b = binary.AppendVarint(b, t)
	}
	b = appendContents(records.AppendSized(records.AppendSized(b, e.Key), e.Origin), e)
	if len(e.Parent) > 0 {
		b = records.AppendSized(append(b, parentSign...), e.Parent)
	}
	if e.Reserve {
		b = binary.AppendUvarint(append(b, reserveSign...), e.Rank)
	}
	return b
}

func (ts *Tables) restoreEntry(t *Table, b []byte) error {
	var e table.Entry
	var held records.Contents
	for _, t := range [...]*int64{&e.Changed, &e.Renewed, &e.Expires, &e.Time} {
		var width int
		if *t, width = binary.Varint(b); width <= 0 {
			return frames.ErrMalformed
		}
		b = b[width:]
	}
	b, err := cutParts(b, &e.Key, &e.Origin, &held.Subject, &held.Header, &held.Data)
	if parent, has := bytes.CutPrefix(b, []byte(parentSign)); has {
		b, err = cutParts(parent, &e.Parent)
	}
	if err != nil {
		return err
	}
	b, e.Reserve = bytes.CutPrefix(b, []byte(reserveSign))
	e.Rank, _ = binary.Uvarint(b)
	return ts.loadEntry(t, e, t.recordOf(&e, held), len(t.Fields) == 0)
}

// loadEntry puts an entry into a table, with a value made by [packer.packAgain].
func (ts *Tables) loadEntry(t *Table, e table.Entry, rec record.Record, whole bool) (err error) {
	if e.Value, err = ts.packAgain(t, rec, whole); err == nil {
		t.entries.Load(&e)
	}
	return err
}
