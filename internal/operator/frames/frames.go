// Package frames writes and reads the frames that a snapshot is made of, so that each part
// of an operator can store its own state.
//
// A frame is its body's length and CRC-32C, as little-endian 32-bit integers, and then the body.
package frames

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	bufferSize = 64 << 10
	maxBody    = 128 << 20 // twice the largest message that NATS allows
)

// ErrMalformed is for a frame whose checksum is right, but whose body makes no sense.
var ErrMalformed = errors.New("it is malformed")

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Writer writes frames through a buffer.
type Writer struct{ out *bufio.Writer }

// NewWriter returns a Writer whose frames go to w.
func NewWriter(w io.Writer) *Writer { return &Writer{bufio.NewWriterSize(w, bufferSize)} }

// Write writes one frame.
func (w *Writer) Write(body []byte) error {
	head := le.AppendUint32(le.AppendUint32(w.out.AvailableBuffer(), uint32(len(body))), crc32.Checksum(body, castagnoli))
	if _, err := w.out.Write(head); err != nil {
		return err
	}
	_, err := w.out.Write(body)
	return err
}

// WriteJSON writes one frame that holds a value as JSON.
func (w *Writer) WriteJSON(value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.Write(body)
}

// Flush writes what is left in the buffer.
func (w *Writer) Flush() error { return w.out.Flush() }

// Reader reads frames through a buffer.
type Reader struct {
	in   *bufio.Reader
	body []byte
}

// NewReader returns a Reader of the frames in r.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(r, bufferSize)} }

// Next returns the next frame's body, which is valid until another frame is read.
func (r *Reader) Next() ([]byte, error) {
	head := slices.Grow(r.body[:0], 8)[:8]
	if _, err := io.ReadFull(r.in, head); err != nil {
		return nil, fmt.Errorf("the snapshot is cut short: %w", err)
	}
	size, sum := le.Uint32(head), le.Uint32(head[4:])
	if size > maxBody {
		return nil, errors.New("the snapshot is corrupt: a length is impossible")
	}
	r.body = slices.Grow(head[:0], int(size))[:size]
	if _, err := io.ReadFull(r.in, r.body); err != nil {
		return nil, fmt.Errorf("the snapshot is cut short: %w", err)
	}
	if crc32.Checksum(r.body, castagnoli) != sum {
		return nil, errors.New("the snapshot is corrupt: a checksum differs")
	}
	return r.body, nil
}

// Each passes the bodies of the next count frames to use. An error names the frame, as in
// "record 2 of 5" if what is "record".
func (r *Reader) Each(what string, count int, use func(body []byte) error) error {
	for n := range count {
		body, err := r.Next()
		if err == nil {
			err = use(body)
		}
		if err != nil {
			return fmt.Errorf("%s %d of %d: %w", what, n+1, count, err)
		}
	}
	return nil
}
