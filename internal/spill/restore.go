package spill

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

// ErrNoChunk is for a chunk that the object store does not have.
var ErrNoChunk = errors.New("a chunk is missing")

// IsLost reports whether an error says that the object store has lost or changed a part of a file.
func IsLost(err error) bool { return errors.Is(err, ErrNoChunk) || errors.Is(err, disk.ErrBadChunk) }

// IsLocal reports whether an error is a failure of the worker's disk, after which a store can be restored from a snapshot.
func IsLocal(err error) bool {
	_, local := errors.AsType[*disk.Error](err)
	return local
}

// GetChunk returns a chunk of a file in the object store, or [ErrNoChunk]. It must be safe for concurrent use.
type GetChunk func(ctx context.Context, file string, n int) ([]byte, error)

// Restore fills an empty store with the files of a listing. It fetches nothing yet: a chunk is fetched when it is first read.
func (s *Store) Restore(l Listing, get GetChunk) {
	for _, f := range l {
		s.restore(f, s.open(s.ctx, f, get))
	}
}

func (s *Store) open(ctx context.Context, f ListedFile, get GetChunk) *disk.File {
	return s.place.Dir.Open(f.Layout, func(n int) ([]byte, error) { return get(ctx, f.Name, n) })
}

func (s *Store) restore(f ListedFile, contents *disk.File) {
	s.space(f.Space).insert(&file{Segment: segment.Open(f.Description, contents, s.place.Budget), name: f.Name})
}

// Prefetch begins to fetch all the files in the background, so that reads soon need not wait for the object store.
// The channel receives an error if a file [IsLost]. It is for the read that needs a chunk to meet any other failure.
func (s *Store) Prefetch() <-chan error {
	var files []*disk.File
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			files = append(files, f.File.Hold())
		}
	}
	lost := make(chan error, 1)
	s.background.Go(func() {
		var err error
		for _, f := range files {
			if err == nil {
				err = s.prefetch(f)
			}
			f.Release()
		}
		if IsLost(err) {
			lost <- err
		}
	})
	return lost
}

// prefetch fetches a file for as long as the store has it. A file that the store has closed may be deleted at any time.
func (s *Store) prefetch(f *disk.File) error {
	for n := 0; n < len(f.Sums) && f.IsShared() && s.ctx.Err() == nil; {
		switch err := f.Bring(n); {
		case err == nil:
			n++
		case IsLost(err) && f.IsShared(), IsLocal(err):
			return err
		default:
			select {
			case <-time.After(time.Second):
			case <-s.ctx.Done():
			}
		}
	}
	return s.ctx.Err()
}

// Cache keeps fetched files from one restore of a shard to the next. It lets a reader that needs a whole snapshot
// catch up with an owner who keeps replacing that snapshot. The zero value is empty, and the caller must close it.
type Cache struct{ files map[string]*disk.File }

// Restore is [Store.Restore] that uses the files which the cache has, and keeps only those of this listing.
func (c *Cache) Restore(ctx context.Context, s *Store, l Listing, get GetChunk) {
	listed := map[string]*disk.File{}
	for _, f := range l {
		if kept := c.files[f.Name]; kept != nil {
			listed[f.Name] = kept.Hold()
		} else {
			listed[f.Name] = s.open(ctx, f, get)
		}
		s.restore(f, listed[f.Name].Hold())
	}
	c.Close()
	c.files = listed
}

// Fetch fetches what the cache lacks of its files. It starts with the oldest, which are the first to be deleted.
func (c *Cache) Fetch() error {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		for n := range c.files[name].Sums {
			if err := c.files[name].Bring(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close empties the cache. The stores that it has restored keep their files.
func (c *Cache) Close() {
	for _, f := range c.files {
		f.Release()
	}
	c.files = nil
}
