package spill

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// WriteTo writes the listing as one line of JSON.
func (l Listing) WriteTo(w io.Writer) (int64, error) {
	line, err := json.Marshal(append(Listing{}, l...))
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(append(line, '\n')).WriteTo(w)
}

// ParseListing reads what WriteTo wrote.
func ParseListing(line []byte) (l Listing, _ error) {
	if err := json.Unmarshal(line, &l); err != nil {
		return nil, fmt.Errorf("its list of files cannot be read: %w", err)
	}
	for _, f := range l {
		if f.ChunkSize <= 0 || f.Blocks <= 0 || int64(len(f.Sums)) != (f.Size+f.ChunkSize-1)/f.ChunkSize {
			return nil, errors.New("its list of files is malformed")
		}
	}
	return l, nil
}

// GetChunk returns a chunk of a file in the object store. It must be safe for concurrent use.
type GetChunk func(ctx context.Context, file string, n int) ([]byte, error)

// Restore fills an empty store with the files of a listing. It fetches nothing yet: a chunk is fetched when it is first read.
func (s *Store) Restore(l Listing, get GetChunk) {
	for _, f := range l {
		local := s.place.Dir.Open(f.Layout, func(n int) ([]byte, error) { return get(s.ctx, f.Name, n) })
		s.space(f.Space).insert(&file{segment.Open(f.Description, local, s.place.Budget), f.Name})
	}
}

// Prefetch begins to fetch all the files in the background, so that reads soon need not wait for the object store.
// It stops at a failure, which the read that needs the chunk will meet in its turn.
func (s *Store) Prefetch() {
	var files []*disk.File
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			files = append(files, f.File.Hold())
		}
	}
	s.background.Go(func() {
		for _, f := range files {
			for n := 0; n < len(f.Sums) && s.ctx.Err() == nil && f.Bring(n) == nil; {
				n++
			}
			f.Release()
		}
	})
}

// Disown has the next snapshot store every file again, because the copies in the object store are another shard's.
func (s *Store) Disown() {
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			f.name = ""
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
	if s.flush(); s.err != nil {
		return nil, s.err
	}
	c := new(Capture)
	for _, space := range slices.Sorted(maps.Keys(s.spaces)) {
		for _, f := range s.spaces[space].files {
			if f.Len() == 0 {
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

// Upload stores the new files, each from its first chunk to its last. It may run beside the store's methods.
func (c *Capture) Upload(put func(file string, n int, chunk []byte) error) (err error) {
	var chunk []byte
	for _, f := range c.fresh {
		for n := range f.contents.Sums {
			if chunk, err = f.contents.Chunk(chunk[:0], n); err == nil {
				err = put(f.newName, n, chunk)
			}
			if err != nil {
				return err
			}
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
