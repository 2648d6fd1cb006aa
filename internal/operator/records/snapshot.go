package records

import (
	"encoding/binary"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/record"
)

// fixedSize is the size of what [Store.AppendFrame] writes before a record's contents.
const fixedSize = 4*8 + 4*4 + 4 + 2 + 1 + 1

var le = binary.LittleEndian

// WaitingHeader is what a snapshot's header says of a [Waiting].
type WaitingHeader struct {
	Records      int             `json:"records"`
	LargestShift int64           `json:"skew,omitempty"`
	Spilled      *spilled        `json:"spilled_records,omitempty"`
	Memories     []keyTimesState `json:"remembered,omitempty"`
	// Ring is only in version 2.
	Ring *expiredRing `json:"departed,omitempty"`
}

// Header describes the frames that Save writes.
func (w *Waiting) Header() WaitingHeader {
	header := WaitingHeader{Records: w.Store.count, LargestShift: w.largestShift, Ring: w.ring.stored()}
	if w.spilled.Ever > 0 {
		w.spilled.LongestWait, header.Spilled = w.longestWait, &w.spilled
	}
	if w.ring == nil {
		for _, x := range w.memories {
			header.Memories = append(header.Memories, x.keyTimesState)
		}
	}
	return header
}

// Save writes a frame for each record in memory, from oldest to newest, and then what is remembered.
func (w *Waiting) Save(out *frames.Writer) error {
	var body []byte
	for r := range w.Store.All {
		body = w.Store.AppendFrame(body[:0], r)
		if err := out.Write(body); err != nil {
			return err
		}
	}
	for _, x := range w.memories {
		if err := x.save(out); err != nil {
			return err
		}
	}
	return nil
}

// Restore fills an empty Waiting with what Save wrote.
func (w *Waiting) Restore(header WaitingHeader, in *frames.Reader) error {
	if w.largestShift = header.LargestShift; header.Spilled != nil {
		w.spilled, w.longestWait = *header.Spilled, header.Spilled.LongestWait
	}
	if len(w.spilled.BySource) != len(w.trees) || len(header.Memories) > len(w.memories) || header.Ring != nil && w.ring == nil {
		return frames.ErrMalformed
	}
	if header.Ring != nil {
		if err := w.ring.restore(header.Ring); err != nil {
			return fmt.Errorf("the records that have expired: %w", err)
		}
	}
	err := in.Each("record", header.Records, cold.Fitting(w.cold, w, func(body []byte) error {
		was, held, err := w.Store.ParseFrame(body)
		if err != nil {
			return err
		}
		return w.waitAgain(&was, held)
	}))
	for i := 0; err == nil && i < len(header.Memories); i++ {
		err = w.memories[i].restore(header.Memories[i], in, w.cold)
	}
	return err
}

// TakeOver moves every record out of a Waiting that had other settings, and into this empty one.
// Deadlines stay as they are, and so does the cold part, whose records are scanned as they come back.
func (w *Waiting) TakeOver(from *Waiting) error {
	if w.largestShift, w.spilled = from.largestShift, from.spilled; w.spilled.Records > 0 {
		w.longestWait = from.longestWait
	}
	for i, x := range w.memories {
		x.takeOver(from.memories[i])
	}
	if from.ring != nil {
		w.takeOverRing(from.ring)
	}
	for r := from.Store.oldest; r != None; r = from.Store.oldest {
		if err := w.waitAgain(from.Slot(r), from.Store.Contents(r)); err != nil {
			return err
		}
		from.Store.Remove(r) // so that the two never hold everything twice
	}
	return nil
}

func (w *Waiting) waitAgain(was *Slot, held Contents) error {
	r, err := w.Store.AddAgain(was, held)
	if err == nil {
		w.waitAsBefore(r, was)
	}
	return err
}

func (w *Waiting) waitAsBefore(r Ref, was *Slot) {
	w.Index.Identify(r, w.trees)
	w.WaitLike(r, was)
}

// AppendFrame appends a record as the body of a snapshot's frame.
func (s *Store) AppendFrame(b []byte, r Ref) []byte { return appendFrame(b, s.Slot(r), s.Contents(r)) }

func appendFrame(b []byte, rec *Slot, held Contents) []byte {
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
