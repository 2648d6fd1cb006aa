// Package spill keeps the cold part of a shard's state in files, and so implements [cold.Store].
//
// Each spill writes new files (package segment), which never change. A snapshot is a list of them, with
// the entries that have been removed from each, so a file goes to the object store only once. The
// worker's disk (package disk) is a cache of those files. Package budget says when to spill.
package spill

import (
	"context"
	"sync"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/budget"
	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

const (
	// batchSize is the most that is sorted in memory for one new file. A hot part of smallHot bytes fits.
	batchSize = 40 << 20
)

// Store is the cold part of one operator. It is not safe for concurrent use.
type Store struct {
	resources *Resources
	place     segment.Place
	share     *budget.Share
	spaces    map[string]*space
	detached  []*space
	err       error
	// These are the opposites of what AllowSpills and AllowRewrites were told.
	noSpills, noRewrites bool

	// batch has the entries that have been added to the space batchFor, and are not yet in a file.
	batch    segment.Batch
	batchFor *space

	gauge gauge

	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
}

var _ cold.Store = (*Store)(nil)

// NewStore returns an empty store, whose files have chunks of the given size. The caller must close it.
func (r *Resources) NewStore(ctx context.Context, chunkSize int64) *Store {
	s := &Store{
		resources: r, place: segment.Place{Dir: r.Dir, ChunkSize: chunkSize, Budget: r.Budget},
		share: r.Budget.Join(), spaces: map[string]*space{},
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// Close deletes the store's files from the disk, and gives its memory back.
func (s *Store) Close() {
	s.cancel()
	for _, sp := range s.spaces {
		sp.Clear()
	}
	for _, sp := range s.detached {
		sp.Clear()
	}
	s.background.Wait()
	s.share.Leave()
}

// AllowSpills says whether state may leave memory, as it may in a new store.
func (s *Store) AllowSpills(allow bool) { s.noSpills = !allow }

// AllowRewrites says whether files that are in the object store may be merged, as they may in a new store.
// That pays only in a store that is kept for long.
func (s *Store) AllowRewrites(allow bool) { s.noRewrites = !allow }

// Space implements [cold.Store].
func (s *Store) Space(name string) cold.Space { return s.space(name) }

func (s *Store) space(name string) *space {
	if s.spaces[name] == nil {
		s.spaces[name] = &space{store: s}
	}
	return s.spaces[name]
}

// Err implements [cold.Store]. A [*disk.Error] means that the store can be restored from a snapshot.
func (s *Store) Err() error { return s.err }

// Fail implements [cold.Store].
func (s *Store) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Store) add(to *space, e *cold.Entry) {
	if s.batchFor != to || s.batch.Size() >= s.batchLimit() {
		s.flush()
	}
	s.batchFor = to
	s.batch.Add(e)
}

func (s *Store) batchLimit() int {
	return int(min(batchSize, max(s.resources.Budget.Limit()/4, 1<<20)))
}

// flush writes the batch as a file of its space.
func (s *Store) flush() {
	to := s.batchFor
	if to == nil {
		return
	}
	s.batchFor = nil
	if written, err := s.batch.Write(s.place); err != nil {
		s.Fail(err)
	} else {
		to.insert(&file{Segment: written})
	}
}

// Size is about how many bytes the entries have, before compression.
func (s *Store) Size() (bytes int64) {
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			bytes += f.LiveBytes()
		}
	}
	return bytes
}

// Files sums up a store's files.
type Files struct {
	// Bytes is their size on the disk and in the object store. Unstored is the part that no snapshot has stored yet.
	Bytes, Unstored int64
	// Merged is the part of Unstored that merges have written.
	Merged int64
	// Listing is about what listing them adds to a snapshot.
	Listing int64
}

// Files sums up the store's files.
func (s *Store) Files() (sum Files) {
	for _, sp := range s.spaces {
		for _, f := range sp.files {
			if sum.Bytes += f.File.Size; f.name == "" {
				sum.Unstored += f.File.Size
			}
			if f.name == "" && f.merged {
				sum.Merged += f.File.Size
			}
			if sum.Listing += int64(11 * len(f.File.Sums)); f.Removed != nil {
				sum.Listing += int64(f.Entries / 6)
			}
		}
	}
	return sum
}
