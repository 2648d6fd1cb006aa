package records

import (
	"encoding/binary"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/record"
)

// fixedSize is the size of what [Store.AppendFrame] writes before a record's contents.
const fixedSize = 4*8 + 4*4 + 4 + 2 + 1 + 1

var le = binary.LittleEndian

// WaitingHeader is what a snapshot's header says of a [Waiting].
type WaitingHeader struct {
	Records int `json:"records"`
	// Expired is absent in version 1, and until there is anything in it.
	Expired      *ExpiredKeys `json:"departed,omitempty"`
	LargestShift int64        `json:"skew,omitempty"`
}

// Header describes the frames that Save writes.
func (w *Waiting) Header() WaitingHeader {
	header := WaitingHeader{Records: w.Store.count, LargestShift: w.largestShift}
	if w.Expired.Count > 0 || w.Expired.Forgotten.From != clock.Forever {
		header.Expired = &w.Expired
	}
	return header
}

// Save writes a frame for each record, from oldest to newest.
func (w *Waiting) Save(out *frames.Writer) error {
	var body []byte
	for r := range w.Store.All {
		body = w.Store.AppendFrame(body[:0], r)
		if err := out.Write(body); err != nil {
			return err
		}
	}
	return nil
}

// Restore fills an empty Waiting with what Save wrote.
func (w *Waiting) Restore(header WaitingHeader, in *frames.Reader) error {
	if w.largestShift = header.LargestShift; header.Expired != nil {
		if err := w.Expired.restore(header.Expired); err != nil {
			return fmt.Errorf("the records that have expired: %w", err)
		}
	}
	trees := make(Group, len(w.Deadlines.queues))
	return in.Each("record", header.Records, func(body []byte) error {
		was, held, err := w.Store.ParseFrame(body)
		if err != nil {
			return err
		}
		return w.waitAgain(&was, held, trees)
	})
}

// TakeOver moves every record out of a Waiting that had other settings, and into this empty one.
// Deadlines stay as they are.
func (w *Waiting) TakeOver(from *Waiting) error {
	w.Expired, w.largestShift = from.Expired, from.largestShift
	trees := make(Group, len(w.Deadlines.queues))
	for r := from.Store.oldest; r != None; r = from.Store.oldest {
		if err := w.waitAgain(from.Slot(r), from.Store.Contents(r), trees); err != nil {
			return err
		}
		from.Store.Remove(r) // so that the two never hold everything twice
	}
	return nil
}

func (w *Waiting) waitAgain(was *Slot, held Contents, scratch Group) error {
	r, err := w.Store.AddAgain(was, held)
	if err == nil {
		w.Index.Identify(r, scratch)
		w.WaitLike(r, was)
	}
	return err
}

// AppendFrame appends a record as the body of a snapshot's frame.
func (s *Store) AppendFrame(b []byte, r Ref) []byte {
	rec, held := s.Slot(r), s.Contents(r)
	parts := [...][]byte{held.Key, held.Subject, held.Header, held.Data}
	for _, n := range [...]int64{int64(rec.Seq), rec.Time, rec.Stored, rec.Deadline} {
		b = le.AppendUint64(b, uint64(n))
	}
	for _, part := range parts {
		b = le.AppendUint32(b, uint32(len(part)))
	}
	b = append(le.AppendUint16(le.AppendUint32(b, rec.Index), rec.Attempts), rec.Source, byte(rec.Flags))
	for _, part := range parts {
		b = append(b, part...)
	}
	if held.Origin.Known() {
		b = held.Origin.Append(b)
	}
	return b
}

// ParseFrame returns what AppendFrame wrote, for [Store.AddAgain].
func (s *Store) ParseFrame(b []byte) (rec Slot, held Contents, _ error) {
	if len(b) < fixedSize {
		return rec, held, frames.ErrMalformed
	}
	rec = Slot{
		Seq: le.Uint64(b), Time: int64(le.Uint64(b[8:])), Stored: int64(le.Uint64(b[16:])), Deadline: int64(le.Uint64(b[24:])),
		Index: le.Uint32(b[48:]), Attempts: le.Uint16(b[52:]), Source: b[54], Flags: Flags(b[55]),
	}
	rest := b[fixedSize:]
	for i, part := range [...]*[]byte{&held.Key, &held.Subject, &held.Header, &held.Data} {
		size := le.Uint32(b[32+4*i:])
		if uint64(size) > uint64(len(rest)) {
			return rec, held, frames.ErrMalformed
		}
		*part, rest = rest[:size], rest[size:]
	}
	if held.Origin, rest = record.CutOrigin(rest); len(rest) > 0 || int(rec.Source) >= len(s.codec.join.Sources) {
		return rec, held, frames.ErrMalformed
	}
	return rec, held, nil
}
