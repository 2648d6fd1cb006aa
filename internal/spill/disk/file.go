package disk

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync/atomic"
)

// ErrBadChunk is for a chunk that a [Fetch] has returned, and that is not what was written.
var ErrBadChunk = errors.New("a chunk has the wrong checksum")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Layout describes a file as a row of chunks. Snapshots store it.
type Layout struct {
	Size      int64    `json:"size"`
	ChunkSize int64    `json:"chunk"`
	Sums      []uint32 `json:"sums"` // CRC-32C of each chunk
}

// Fetch returns a chunk from a file's lasting copy.
type Fetch func(chunk int) ([]byte, error)

// File is a file that never changes. Either it was written here, or each of its chunks is fetched
// when it is first read. It is safe for concurrent use.
type File struct {
	Layout
	dir     *Dir
	holders atomic.Int32
	fetch   Fetch
	present []atomic.Bool // by chunk; nil if the file was written here

	fetching chan struct{} // full while a chunk is being fetched
	local    *os.File      // nil until a chunk is present
	used     int64
}

// Open returns a file that is not on the disk yet.
func (d *Dir) Open(layout Layout, fetch Fetch) *File {
	f := &File{Layout: layout, dir: d, fetch: fetch, present: make([]atomic.Bool, len(layout.Sums)), fetching: make(chan struct{}, 1)}
	return f.Hold()
}

// Hold adds a holder of the file, who must call Release. Whoever made or opened the file is its first holder.
func (f *File) Hold() *File {
	f.holders.Add(1)
	return f
}

// IsShared reports whether the file has another holder than the caller.
func (f *File) IsShared() bool { return f.holders.Load() > 1 }

// Release deletes the file when its last holder calls it.
func (f *File) Release() {
	if f.holders.Add(-1) == 0 && f.local != nil {
		f.dir.used.Add(-f.used)
		f.dir.remove(f.local)
	}
}

// Failed wraps an error in an [*Error], for a reader that finds the file's contents spoilt.
func (f *File) Failed(err error) error { return f.dir.Failed(err) }

// ReadAt implements [io.ReaderAt]. It does not check what it reads from the disk.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset+int64(len(p)) > f.Size {
		return 0, f.Failed(io.ErrUnexpectedEOF)
	}
	for n := offset / f.ChunkSize; n*f.ChunkSize < offset+int64(len(p)); n++ {
		if err := f.Bring(int(n)); err != nil {
			return 0, err
		}
	}
	n, err := f.local.ReadAt(p, offset)
	if err != nil {
		return n, f.Failed(err)
	}
	return n, nil
}

// Chunk appends a chunk to dst, and checks it, so that a spoilt file is never copied to a lasting place.
func (f *File) Chunk(dst []byte, n int) ([]byte, error) {
	start, offset := len(dst), int64(n)*f.ChunkSize
	dst = append(dst, make([]byte, min(f.ChunkSize, f.Size-offset))...)
	if _, err := f.ReadAt(dst[start:], offset); err != nil {
		return nil, err
	}
	if !f.Matches(n, dst[start:]) {
		return nil, f.Failed(errors.New("a file has changed since it was written"))
	}
	return dst, nil
}

// Matches reports whether data is the nth chunk.
func (l *Layout) Matches(n int, data []byte) bool {
	return crc32.Checksum(data, castagnoli) == l.Sums[n]
}

// Bring fetches a chunk unless the disk has it.
func (f *File) Bring(n int) error {
	if f.present == nil || f.present[n].Load() {
		return nil
	}
	f.fetching <- struct{}{}
	defer func() { <-f.fetching }()
	if f.present[n].Load() {
		return nil
	}
	data, err := f.fetch(n)
	if err != nil {
		return err
	}
	if !f.Matches(n, data) {
		return ErrBadChunk
	}
	if f.local == nil {
		if f.local, err = f.dir.create(); err != nil {
			return err
		}
	}
	if err := f.writeAt(data, int64(n)*f.ChunkSize); err != nil {
		return err
	}
	f.present[n].Store(true)
	return nil
}

func (f *File) writeAt(data []byte, offset int64) error {
	if _, err := f.local.WriteAt(data, offset); err != nil {
		return f.Failed(err)
	}
	f.used += int64(len(data))
	f.dir.used.Add(int64(len(data)))
	return nil
}
