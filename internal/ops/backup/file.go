package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/s2"
)

// file is one of a backup's files. All but those of cold state are compressed with S2.
type file struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Last is the sequence of its last message, if it holds messages.
	Last     uint64 `json:"last,omitempty"`
	Messages uint64 `json:"messages,omitempty"`
}

func writeFile(dir *os.Root, name string, write func(io.Writer) error) (file, error) {
	return writePlainFile(dir, name, func(w io.Writer) error { return compress(w, write) })
}

// writePlainFile returns once the file is on disk. It replaces the file of an earlier try.
func writePlainFile(dir *os.Root, name string, write func(io.Writer) error) (file, error) {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return file{}, err
	}
	defer f.Close()
	sum := sha256.New()
	if err := write(io.MultiWriter(f, sum)); err != nil {
		return file{}, err
	}
	size, err := f.Seek(0, io.SeekCurrent)
	return file{Name: name, Size: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, errors.Join(err, f.Sync())
}

func compress(w io.Writer, write func(io.Writer) error) error {
	compressed := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(256<<10))
	if err := write(compressed); err != nil {
		return err
	}
	return compressed.Close()
}

func (f file) read(dir *os.Root, read func(io.Reader) error) error {
	r, err := dir.Open(f.Name)
	if err != nil {
		return err
	}
	defer r.Close()
	return read(s2.NewReader(r, s2.ReaderAllocBlock(256<<10)))
}

// check makes sure that a file is as it was written.
func (f file) check(dir *os.Root) error {
	r, err := dir.Open(f.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing", f.Name)
	} else if err != nil {
		return err
	}
	defer r.Close()
	sum := sha256.New()
	switch size, err := io.Copy(sum, r); {
	case err != nil:
		return err
	case size != f.Size:
		return fmt.Errorf("%s has %d bytes, and should have %d", f.Name, size, f.Size)
	case hex.EncodeToString(sum.Sum(nil)) != f.SHA256:
		return fmt.Errorf("%s is damaged: its checksum is wrong", f.Name)
	}
	return nil
}
