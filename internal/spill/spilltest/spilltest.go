// Package spilltest has real cold stores for tests, which spill far more often than a worker's.
package spilltest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// T is what the package needs of a test. Both *testing.T and *rapid.T have it.
type T interface {
	Cleanup(func())
	Fatal(...any)
}

// ErrStaged is for a test to make a store fail with. Any other failure fails the test.
var ErrStaged = errors.New("the test has made the store fail")

const chunkSize = 16 << 10

type store struct {
	*spill.Store
	spills  func() bool
	objects *objects
}

// objects stands for the object store.
type objects struct {
	chunks sync.Map // by chunkID
	named  int
}

type chunkID struct {
	file string
	n    int
}

// Tiny returns a store that spills at every chance.
func Tiny(t T) cold.Store { return open(t, func() bool { return true }, new(objects)) }

// Never returns a store that leaves it to the test to spill.
func Never(t T) cold.Store { return open(t, func() bool { return false }, new(objects)) }

// Random returns a store that spills at one chance in eight.
func Random(t T, seed uint64) cold.Store {
	random := rand.New(rand.NewPCG(seed, 0))
	return open(t, func() bool { return random.IntN(8) == 0 }, new(objects))
}

func open(t T, spills func() bool, o *objects) *store {
	s := &store{spill.NewResources(spill.Limits{Memory: 1 << 40}).NewStore(context.Background(), chunkSize), spills, o}
	t.Cleanup(func() {
		err := s.Err()
		if s.Close(); err != nil && !errors.Is(err, ErrStaged) {
			t.Fatal(err)
		}
	})
	return s
}

func (s *store) Fit(hot cold.Hot) {
	if s.spills() {
		s.Spill(hot)
		s.FitNow(hot)
	}
}

func (s *store) FitPart(part cold.Hot) { s.Fit(part) }

// Reopen returns the store that a snapshot taken now would restore. The first store stays usable.
// For [cold.None] it returns cold.None.
func Reopen(t T, from cold.Store) cold.Store {
	s, spills := from.(*store)
	if !spills {
		return from
	}
	o := s.objects
	capture, err := s.Capture(func(int) string { o.named++; return fmt.Sprint(o.named) })
	if err != nil {
		t.Fatal(err)
	}
	defer capture.Release(true)
	var line bytes.Buffer
	err = capture.Upload(func(file string, chunks iter.Seq2[[]byte, error]) error {
		n := 0
		for chunk, err := range chunks {
			if err != nil {
				return err
			}
			o.chunks.Store(chunkID{file, n}, bytes.Clone(chunk))
			n++
		}
		return nil
	})
	if err == nil {
		_, err = capture.Listing.WriteTo(&line)
	}
	if err != nil {
		t.Fatal(err)
	}
	listing, err := spill.ParseListing(line.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	next := open(t, s.spills, o)
	next.Restore(listing, func(_ context.Context, file string, n int) ([]byte, error) {
		chunk, _ := o.chunks.Load(chunkID{file, n})
		return chunk.([]byte), nil
	})
	return next
}
