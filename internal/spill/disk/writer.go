package disk

import (
	"hash/crc32"
	"io"
)

// Writer writes a [File].
type Writer struct {
	file  *File
	chunk []byte
}

// Create begins a file. The caller must end with Finish or Abort.
func (d *Dir) Create(chunkSize int64) (*Writer, error) {
	local, err := d.create()
	if err != nil {
		return nil, err
	}
	f := &File{Layout: Layout{ChunkSize: chunkSize}, dir: d, local: local}
	return &Writer{file: f.Hold()}, nil
}

// Write implements [io.Writer].
func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), int(w.file.ChunkSize)-len(w.chunk))
		if w.chunk, rest = append(w.chunk, rest[:n]...), rest[n:]; len(w.chunk) < int(w.file.ChunkSize) {
			break
		}
		if err := w.endChunk(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *Writer) endChunk() error {
	f := w.file
	err := f.writeAt(w.chunk, f.Size)
	f.Size, f.Sums = f.Size+int64(len(w.chunk)), append(f.Sums, crc32.Checksum(w.chunk, castagnoli))
	w.chunk = w.chunk[:0]
	return err
}

// Finish returns the file. It does not sync it, since no file outlasts the process.
func (w *Writer) Finish() (*File, error) {
	if len(w.chunk) > 0 {
		if err := w.endChunk(); err != nil {
			w.Abort()
			return nil, err
		}
	}
	return w.file, nil
}

// Abort deletes the file.
func (w *Writer) Abort() { w.file.Release() }

// Chunks yields the file's chunks, each checked and valid until the next. They end after an error.
func (f *File) Chunks(yield func([]byte, error) bool) {
	var chunk []byte
	var err error
	for n := 0; n < len(f.Sums) && err == nil; n++ {
		if chunk, err = f.Chunk(chunk[:0], n); !yield(chunk, err) {
			return
		}
	}
}

// WriteTo implements [io.WriterTo], and checks each chunk on the way.
func (f *File) WriteTo(w io.Writer) (written int64, _ error) {
	for chunk, err := range f.Chunks {
		if err == nil {
			_, err = w.Write(chunk)
		}
		if err != nil {
			return written, err
		}
		written += int64(len(chunk))
	}
	return written, nil
}
