package spill

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

// Listing is a store as a snapshot has it.
type Listing []ListedFile

// ListedFile is a file of a [Listing].
type ListedFile struct {
	Space string `json:"space"`
	// Name is the file's name in the object store.
	Name string `json:"name"`
	disk.Layout
	segment.Description
}

// Names returns the names of the files.
func (l Listing) Names() (names []string) {
	for _, f := range l {
		names = append(names, f.Name)
	}
	return names
}

// WriteTo writes the listing as one line: a checksum, a space and JSON.
func (l Listing) WriteTo(w io.Writer) (int64, error) {
	text, err := json.Marshal(append(Listing{}, l...))
	if err != nil {
		return 0, err
	}
	n, err := fmt.Fprintf(w, "%s %s\n", checksum(text), text)
	return int64(n), err
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

// ParseListing reads what WriteTo wrote.
func ParseListing(line []byte) (l Listing, _ error) {
	sum, text, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
	if string(sum) != checksum(text) {
		return nil, errors.New("its list of files is cut short or changed")
	}
	if err := json.Unmarshal(text, &l); err != nil {
		return nil, fmt.Errorf("its list of files cannot be read: %w", err)
	}
	for _, f := range l {
		if f.ChunkSize <= 0 || f.Blocks <= 0 || int64(len(f.Sums)) != (f.Size+f.ChunkSize-1)/f.ChunkSize {
			return nil, errors.New("its list of files is malformed")
		}
	}
	return l, nil
}

// Disown has the next snapshot store every file again, except for the named ones. It is for
// files whose copies in the object store are gone, or are another shard's.
func (s *Store) Disown(except ...string) {
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			if !slices.Contains(except, f.name) {
				f.name = ""
			}
		}
	}
}

// Capture is a store as it was at one moment, on its way to the object store. The store may go on meanwhile.
type Capture struct {
	Listing Listing
	fresh   []freshFile
}

// freshFile is a file that no snapshot has stored yet.
type freshFile struct {
	*file
	contents *disk.File
	newName  string
}

// Capture lists the store's files, and names the nth new one by calling name. The caller must call Release.
func (s *Store) Capture(name func(n int) string) (*Capture, error) {
	s.flush()
	for _, sp := range s.spaces {
		sp.tidy()
	}
	if s.err != nil {
		return nil, s.err
	}
	c := new(Capture)
	for _, space := range slices.Sorted(maps.Keys(s.spaces)) {
		for _, f := range s.spaces[space].files {
			// An empty file that is still open is being merged, and its stored copy may yet be read.
			if f.Len() == 0 && f.name == "" {
				continue
			}
			listed := ListedFile{space, f.name, f.File.Layout, f.Describe()}
			if f.name == "" {
				listed.Name = name(len(c.fresh))
				c.fresh = append(c.fresh, freshFile{f, f.File.Hold(), listed.Name})
			}
			c.Listing = append(c.Listing, listed)
		}
	}
	return c, nil
}

// Fresh returns the names of the files that Upload stores.
func (c *Capture) Fresh() (names []string) {
	for _, f := range c.fresh {
		names = append(names, f.newName)
	}
	return names
}

// Upload calls put for each new file. A chunk is valid until the next. Upload may run beside the store's methods.
func (c *Capture) Upload(put func(file string, chunks iter.Seq2[[]byte, error]) error) error {
	for _, f := range c.fresh {
		if err := put(f.newName, f.contents.Chunks); err != nil {
			return err
		}
	}
	return nil
}

// Release ends the capture, on the store's goroutine. stored says that its files are in the object store for
// as long as later snapshots name them.
func (c *Capture) Release(stored bool) {
	for _, f := range c.fresh {
		if f.contents.Release(); stored {
			f.name = f.newName
		}
	}
	c.fresh = nil
}

// Scratch returns a file on the worker's disk with what write writes. The caller must release it.
// A failure does not harm the store.
func (s *Store) Scratch(write func(io.Writer) error) (*disk.File, error) {
	w, err := s.place.Dir.Create(s.place.ChunkSize)
	if err != nil {
		return nil, err
	}
	if err := write(w); err != nil {
		w.Abort()
		return nil, err
	}
	return w.Finish()
}
