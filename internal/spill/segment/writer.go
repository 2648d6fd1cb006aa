package segment

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/jetjoin/jetjoin/internal/spill/budget"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Place is where segments are written, and what they may use of memory.
type Place struct {
	Dir       *disk.Dir
	ChunkSize int64
	Budget    *budget.Budget
}

// writer writes a segment's sections in turn: call addEntry for each entry, endEntries, addDue for each due, and finish.
type writer struct {
	out   *disk.Writer
	table *sstable.Writer
	err   error

	description Description
	filter      []byte
	strideKeys  [][]byte
	scratch     []byte
}

// writable is a file as Pebble writes it. The writer ends the file itself.
type writable struct{ out *disk.Writer }

func (w writable) Write(p []byte) error {
	_, err := w.out.Write(p)
	return err
}

func (writable) Finish() error { return nil }
func (writable) Abort()        {}

func newWriter(place Place, entries int) (*writer, error) {
	out, err := place.Dir.Create(place.ChunkSize)
	if err != nil {
		return nil, err
	}
	// Blocks are small, because each lookup reads and checks a block of the index and one of entries.
	table := sstable.NewWriter(writable{out}, sstable.WriterOptions{
		TableFormat: sstable.TableFormatPebblev2, Compression: sstable.SnappyCompression, BlockSize: 4 << 10, IndexBlockSize: 1 << 10,
	})
	w := &writer{out: out, table: table, description: Description{Blocks: blocksFor(entries)}}
	w.filter = make([]byte, w.description.Blocks*blockSize)
	return w, nil
}

func (w *writer) set(key, value []byte) {
	if w.err == nil {
		w.err = w.table.Set(key, value)
	}
}

// addEntry returns the entry's number. body is the value in section e after the number.
func (w *writer) addEntry(key Key, body []byte) uint32 {
	d := &w.description
	number := uint32(d.Entries)
	if number%numberStride == 0 {
		w.strideKeys = append(w.strideKeys, bytes.Clone(key))
	}
	bits := patternOf(key.hash())
	bits.addTo(w.filter[blockOf(key.hash(), d.Blocks)*blockSize:])
	w.scratch = append(binary.AppendUvarint(w.scratch[:0], uint64(number)), body...)
	w.set(key, w.scratch)
	d.Entries, d.Bytes = d.Entries+1, d.Bytes+int64(len(key)+len(body))
	return number
}

func (w *writer) endEntries() {
	var n uint32
	for page := range slices.Chunk(w.filter, pageSize) {
		w.set(numberedKey(w.scratch[:0], filterSection, n), page)
		n++
	}
	for n, key := range w.strideKeys {
		w.set(numberedKey(w.scratch[:0], numberSection, uint32(n)), key)
	}
}

func (w *writer) addDue(key, value []byte) {
	if w.description.FirstDue == nil {
		w.description.FirstDue = bytes.Clone(key)
	}
	w.set(key, value)
}

// finish returns the segment, unless there has been an error. failure is the caller's own.
func (w *writer) finish(place Place, failure error) (*Segment, error) {
	closing := w.table.Close()
	for _, err := range [...]error{failure, w.err, closing} {
		if err != nil {
			w.out.Abort()
			return nil, err
		}
	}
	file, err := w.out.Finish()
	if err != nil {
		return nil, err
	}
	return Open(w.description, file, place.Budget), nil
}
