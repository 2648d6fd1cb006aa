// Package keylog holds a few numbers for each message of a bucket, in memory that does not grow with the bucket.
//
// A log is divided into parts by its keys, and is read a part at a time. So a reader that gathers
// entries by key holds only a small share of the keys at once.
package keylog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Parts is how many parts a log has.
const Parts = 1024

const entrySize, chunkSize = 24, 256 << 10

// Entry describes one message of a key.
type Entry struct {
	// Key is a hash, which must be spread evenly.
	Key     uint64
	Seq     uint64
	Expires int64
}

// Log is a list of entries that only grows. Its owner must call Close.
type Log struct {
	dir   *disk.Dir
	batch int
	len   int

	// recent has the entries that are in no file, by part. They are written when len reaches writeAt.
	recent  [Parts][]byte
	writeAt int
	files   []*file
	err     error
}

// file is a batch of entries, part after part.
type file struct {
	*disk.File
	starts [Parts + 1]int64
	sums   [Parts]uint32
}

// New returns a log that writes a file in dir for each batch of so many entries.
func New(dir *disk.Dir, batch int) *Log { return &Log{dir: dir, batch: batch, writeAt: batch} }

// Len is the number of entries.
func (l *Log) Len() int { return l.len }

// Add appends an entry. If a file cannot be written, its entries stay in memory until the next batch is due.
func (l *Log) Add(e Entry) {
	part := &l.recent[e.Key%Parts]
	for _, word := range [...]uint64{e.Key, e.Seq, uint64(e.Expires)} {
		*part = binary.LittleEndian.AppendUint64(*part, word)
	}
	if l.len++; l.len == l.writeAt {
		l.err, l.writeAt = l.write(), l.len+l.batch
	}
}

// WriteErr returns why the last batch is still in memory, or nil.
func (l *Log) WriteErr() error { return l.err }

func (l *Log) write() error {
	w, err := l.dir.Create(chunkSize)
	if err != nil {
		return err
	}
	f := &file{}
	for n, part := range &l.recent {
		if _, err := w.Write(part); err != nil {
			w.Abort()
			return err
		}
		f.starts[n+1], f.sums[n] = f.starts[n]+int64(len(part)), crc32.ChecksumIEEE(part)
	}
	if f.File, err = w.Finish(); err != nil {
		return err
	}
	l.files, l.recent = append(l.files, f), [Parts][]byte{}
	return nil
}

// Reader reads the entries that a log had when the reader was made. Another goroutine may
// add to the log meanwhile, but must not close it.
type Reader struct {
	recent [Parts][]byte
	files  []*file
	buffer []byte
}

// Reader returns a reader of the entries so far.
func (l *Log) Reader() *Reader { return &Reader{recent: l.recent, files: l.files} }

// Read calls visit with each entry of one part, in the order in which they were added.
func (r *Reader) Read(part int, visit func(Entry)) error {
	for _, f := range r.files {
		size := int(f.starts[part+1] - f.starts[part])
		if size == 0 {
			continue
		}
		r.buffer = slices.Grow(r.buffer[:0], size)[:size]
		if _, err := f.ReadAt(r.buffer, f.starts[part]); err != nil {
			return err
		}
		if crc32.ChecksumIEEE(r.buffer) != f.sums[part] {
			return f.Failed(errors.New("a file has changed since it was written"))
		}
		decode(r.buffer, visit)
	}
	decode(r.recent[part], visit)
	return nil
}

func decode(data []byte, visit func(Entry)) {
	word := binary.LittleEndian.Uint64
	for e := range slices.Chunk(data, entrySize) {
		visit(Entry{Key: word(e), Seq: word(e[8:]), Expires: int64(word(e[16:]))})
	}
}

// Close deletes the log's files.
func (l *Log) Close() {
	for _, f := range l.files {
		f.Release()
	}
	l.files = nil
}
