package match

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// sections counts the frames that follow a snapshot's records, in this order. The first
// rules have none.
type sections struct {
	// A sighting is its source as a byte, its identity, its time and what it is part of.
	Sightings int    `json:"sightings,omitempty"`
	Forgotten uint64 `json:"forgotten,omitempty"`
	// An entry is four times, then key, origin, subject, header and data, each after its length as a uvarint.
	// A reserve has the byte reserveSign after those.
	Tables []tableSection `json:"tables,omitempty"`
	// A row that waits for a table is a storedRow as JSON, and then a frame for each member.
	Rows int `json:"rows,omitempty"`
}

type tableSection struct {
	tableState
	Entries int `json:"entries"`
}

const (
	sightingSize = 1 + len(identity{}) + 8 + 8
	reserveSign  = "r"
)

// storedRow is a [pendingRow] on its way to another core.
type storedRow struct {
	Members int           `json:"members"`
	Log     int64         `json:"log"`
	Now     int64         `json:"now"`
	Wait    time.Duration `json:"wait,omitempty"`
	Missing sourceSet     `json:"missing,omitempty"`
	// The obstacle of the first row of a line: a table by its input's number, and the rest.
	Table int    `json:"table,omitempty"`
	Key   []byte `json:"key,omitempty"`
	Found []byte `json:"found,omitempty"`
	Date  int64  `json:"date,omitempty"`
	Until int64  `json:"until,omitempty"`

	adopted []ref
}

func (c *Join) sections() sections {
	s := sections{Sightings: c.seen.count, Forgotten: c.seen.forgotten, Rows: len(c.pending.rows)}
	for _, t := range c.tables {
		size := t.entries.Size()
		s.Tables = append(s.Tables, tableSection{t.tableState, size.Entries + size.Reserves})
	}
	return s
}

// writeSections leaves the errors of writes to the caller's Flush.
func (c *Join) writeSections(out *bufio.Writer) (err error) {
	var body []byte
	for source, own := range c.seen.sources {
		for _, one := range own.queue {
			body = append(append(body[:0], byte(source)), one.identity[:]...)
			_ = writeFrame(out, le.AppendUint64(le.AppendUint64(body, uint64(one.at)), one.partOf))
		}
	}
	for _, t := range c.tables {
		for e := range t.entries.All() {
			body = appendEntry(body[:0], &e)
			_ = writeFrame(out, body)
		}
	}
	for row := range c.pending.all {
		if body, err = json.Marshal(c.describeRow(row)); err != nil {
			return err
		}
		_ = writeFrame(out, body)
		for _, r := range row.members {
			_ = writeFrame(out, appendRecord(body[:0], c.pending.store.slot(r), c.pending.store.contents(r)))
		}
	}
	return nil
}

func (c *Join) readSections(in io.Reader, s *sections) error {
	var body []byte
	frames := func(what string, count int, restore func([]byte) error) (err error) {
		for n := range count {
			if body, err = readFrame(in, body); err == nil {
				err = restore(body)
			}
			if err != nil {
				return fmt.Errorf("%s %d of %d: %w", what, n+1, count, err)
			}
		}
		return nil
	}
	if len(s.Tables) != len(c.tables) {
		return fmt.Errorf("the list of tables: %w", errMalformed)
	}
	c.seen.forgotten = s.Forgotten
	if err := frames("sighting", s.Sightings, c.restoreSighting); err != nil {
		return err
	}
	for i, t := range c.tables {
		t.tableState = s.Tables[i].tableState
		if err := frames("table "+t.Name+", entry", s.Tables[i].Entries, func(b []byte) error { return c.restoreEntry(t, b) }); err != nil {
			return err
		}
	}
	return frames("waiting row", s.Rows, func(b []byte) error {
		var row storedRow
		if json.Unmarshal(b, &row) != nil {
			return errMalformed
		}
		adopt := func(was *slot, held contents) error { return c.adoptMember(&row, was, held) }
		if err := frames("record", row.Members, func(b []byte) error { return c.restoreRecord(b, adopt) }); err != nil {
			return err
		}
		return c.adoptRow(&row)
	})
}

func (c *Join) restoreSighting(b []byte) error {
	if len(b) != sightingSize || int(b[0]) >= len(c.join.Sources) || !c.seen.dedupes(int(b[0])) {
		return errMalformed
	}
	c.seen.add(int(b[0]), sighting{identity(b[1:]), int64(le.Uint64(b[17:])), le.Uint64(b[25:])})
	return nil
}

func appendEntry(b []byte, e *table.Entry) []byte {
	held := contentsOfEntry(e)
	for _, t := range [...]int64{e.Changed, e.Renewed, e.Expires, e.Time} {
		b = binary.AppendVarint(b, t)
	}
	for _, part := range [...][]byte{e.Key, e.Origin, held.subject, held.header, held.data} {
		b = appendSized(b, part)
	}
	if e.Reserve {
		b = append(b, reserveSign...)
	}
	return b
}

func (c *Join) restoreEntry(t *lookupTable, b []byte) error {
	var e table.Entry
	var held contents
	for _, t := range [...]*int64{&e.Changed, &e.Renewed, &e.Expires, &e.Time} {
		var width int
		if *t, width = binary.Varint(b); width <= 0 {
			return errMalformed
		}
		b = b[width:]
	}
	for _, part := range [...]*[]byte{&e.Key, &e.Origin, &held.subject, &held.header, &held.data} {
		size, width := binary.Uvarint(b)
		if width <= 0 || size > uint64(len(b)-width) {
			return errMalformed
		}
		*part, b = b[width:][:size], b[width:][size:]
	}
	e.Reserve = string(b) == reserveSign
	c.passing = c.recordOfEntry(t, &e, held)
	return c.adoptEntry(t, e, &c.passing, len(t.Fields) == 0)
}

func (c *Join) describeRow(row *pendingRow) storedRow {
	stored := storedRow{Members: len(row.members), Log: row.made.log, Now: row.made.now, Wait: row.wait, Missing: row.missing}
	if in := row.obstacle; in.table != nil {
		stored.Table, stored.Key, stored.Found = in.table.input, []byte(in.key), []byte(in.found)
		stored.Date, stored.Until = in.date, row.order(byDeadline)
	}
	return stored
}

func (c *Join) adoptMember(row *storedRow, was *slot, held contents) error {
	r, err := c.copyIn(&c.pending.store, was, held)
	row.adopted = append(row.adopted, r)
	return err
}

func (c *Join) adoptRow(stored *storedRow) error {
	if len(stored.adopted) == 0 {
		return errMalformed
	}
	row := &pendingRow{made: moment{stored.Log, stored.Now}, wait: stored.Wait, missing: stored.Missing, members: stored.adopted}
	if !c.pending.add(row) {
		return nil
	}
	if stored.Table < len(c.join.Sources) || stored.Table >= len(c.subjects) {
		return errMalformed
	}
	c.pending.block(row, obstacle{c.tableAt(stored.Table), string(stored.Key), string(stored.Found), stored.Date}, stored.Until)
	return nil
}
