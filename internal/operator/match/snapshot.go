package match

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A snapshot is a series of frames: a snapshotHeader as JSON, then each record
// from oldest to newest, then the sections that the header counts. A frame is its body's length and CRC-32C, as 32 bits
// each, and the body. All integers are little-endian.
const (
	bufferSize = 64 << 10
	maxFrame   = 128 << 20 // twice the largest message that NATS allows
	// recordFields is the size of what appendRecord writes before the contents.
	recordFields = 4*8 + 4*4 + 4 + 2 + 1 + 1
)

var (
	errMalformed = errors.New("it is malformed")

	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type snapshotHeader struct {
	Version version.Number `json:"version"` // of the rules
	Spec    *spec.Spec     `json:"spec"`
	Shard   int            `json:"shard"`
	Clock   clock          `json:"clock"`
	Records int            `json:"records"`
	// Departed is absent by the first rules, and until there is anything in it.
	Departed *departed `json:"departed,omitempty"`
	Skew     int64     `json:"skew,omitempty"` // that of the core's reach
	sections
}

// Snapshot writes the core's whole state, with its settings.
func (c *Join) Snapshot(w io.Writer) error {
	header := snapshotHeader{c.rules, c.join, c.shard, c.clock, c.store.count, nil, c.reach.skew, c.sections()}
	if c.departed.Count > 0 || c.departed.Forgotten.From != forever {
		header.Departed = &c.departed
	}
	body, err := json.Marshal(header)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	err = writeFrame(out, body)
	for r := c.store.oldest; r != none && err == nil; r = c.store.slot(r).newer {
		body = appendRecord(body[:0], c.store.slot(r), c.store.contents(r))
		err = writeFrame(out, body)
	}
	if err == nil {
		err = c.writeSections(out)
	}
	return cmp.Or(err, out.Flush())
}

// Restore returns the core that wrote a snapshot, with the settings it had then.
func Restore(r io.Reader, emit operator.Emit) (*Join, error) {
	in := bufio.NewReaderSize(r, bufferSize)
	body, err := readFrame(in, nil)
	if err != nil {
		return nil, err
	}
	header, err := decodeHeader(body)
	if err != nil {
		return nil, err
	}
	c, err := NewAt(header.Version, header.Spec, header.Shard, emit)
	if err != nil {
		return nil, err
	}
	c.reach.skew = header.Skew
	if c.clock, c.swept = header.Clock, header.Clock.Now; header.Departed != nil {
		if err := c.departed.restore(header.Departed); err != nil {
			return nil, fmt.Errorf("the records that have expired: %w", err)
		}
	}
	for n := range header.Records {
		if body, err = readFrame(in, body); err == nil {
			err = c.restoreRecord(body, c.adopt)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d of %d: %w", n+1, header.Records, err)
		}
	}
	if err := c.readSections(in, &header.sections); err != nil {
		return nil, err
	}
	return c, nil
}

// decodeHeader refuses a setting that it does not know: joining without it would
// give wrong rows, silently.
func decodeHeader(body []byte) (header snapshotHeader, _ error) {
	err := json.Unmarshal(body, &header)
	switch {
	case header.Version > version.Newest:
		return header, fmt.Errorf("%w (format %d; this one reads up to %d)", operator.ErrNewerSnapshot, header.Version, version.Newest)
	case err != nil || header.Version < version.First || header.Spec == nil || len(header.Spec.Sources) == 0 || len(spec.Inputs(header.Spec)) < 2:
		return header, errors.New("the snapshot has no valid header")
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(snapshotHeader)); err != nil {
		return header, fmt.Errorf("%w (%w)", operator.ErrNewerSnapshot, err)
	}
	return header, nil
}

func appendRecord(b []byte, rec *slot, held contents) []byte {
	parts := [...][]byte{held.key, held.subject, held.header, held.data}
	for _, n := range [...]int64{int64(rec.seq), rec.time, rec.stored, rec.deadline} {
		b = le.AppendUint64(b, uint64(n))
	}
	for _, part := range parts {
		b = le.AppendUint32(b, uint32(len(part)))
	}
	b = append(le.AppendUint16(le.AppendUint32(b, rec.index), rec.attempts), rec.source, byte(rec.flags))
	for _, part := range parts {
		b = append(b, part...)
	}
	if held.origin.Known() {
		b = held.origin.Append(b)
	}
	return b
}

func (c *Join) restoreRecord(b []byte, adopt func(*slot, contents) error) error {
	if len(b) < recordFields {
		return errMalformed
	}
	rec := slot{
		seq: le.Uint64(b), time: int64(le.Uint64(b[8:])), stored: int64(le.Uint64(b[16:])), deadline: int64(le.Uint64(b[24:])),
		index: le.Uint32(b[48:]), attempts: le.Uint16(b[52:]), source: b[54], flags: flags(b[55]),
	}
	var held contents
	rest := b[recordFields:]
	for i, part := range [...]*[]byte{&held.key, &held.subject, &held.header, &held.data} {
		size := le.Uint32(b[32+4*i:])
		if uint64(size) > uint64(len(rest)) {
			return errMalformed
		}
		*part, rest = rest[:size], rest[size:]
	}
	if held.origin, rest = record.CutOrigin(rest); len(rest) > 0 || int(rec.source) >= len(c.join.Sources) {
		return errMalformed
	}
	return adopt(&rec, held)
}

func writeFrame(out *bufio.Writer, body []byte) error {
	head := le.AppendUint32(le.AppendUint32(out.AvailableBuffer(), uint32(len(body))), crc32.Checksum(body, castagnoli))
	if _, err := out.Write(head); err != nil {
		return err
	}
	_, err := out.Write(body)
	return err
}

// readFrame returns the next frame's body, in buffer if it fits.
func readFrame(in io.Reader, buffer []byte) ([]byte, error) {
	head := slices.Grow(buffer[:0], 8)[:8]
	if _, err := io.ReadFull(in, head); err != nil {
		return nil, fmt.Errorf("the snapshot is cut short: %w", err)
	}
	size, sum := le.Uint32(head), le.Uint32(head[4:])
	if size > maxFrame {
		return nil, errors.New("the snapshot is corrupt: a length is impossible")
	}
	body := slices.Grow(head[:0], int(size))[:size]
	if _, err := io.ReadFull(in, body); err != nil {
		return nil, fmt.Errorf("the snapshot is cut short: %w", err)
	}
	if crc32.Checksum(body, castagnoli) != sum {
		return nil, errors.New("the snapshot is corrupt: a checksum differs")
	}
	return body, nil
}
