package reader

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/keylog"
)

// modelBucket keeps the sequence of each key's one value, and counts its scans.
type modelBucket struct {
	Source
	seqs  map[int]uint64
	last  uint64
	scans int
}

func (m *modelBucket) message(key int) *shardlog.Entry {
	return &shardlog.Entry{Subject: fmt.Sprint(key), Seq: m.seqs[key]}
}

func (m *modelBucket) Extent(context.Context) (e source.Extent, _ error) {
	e.First, e.Last, e.Now, e.History, e.Holes = 1, m.last, time.Now(), 1, m.last-uint64(len(m.seqs))
	return e, nil
}

func (m *modelBucket) Scan(context.Context, uint64, uint64) iter.Seq2[*shardlog.Entry, error] {
	m.scans++
	return func(yield func(*shardlog.Entry, error) bool) {
		for _, key := range slices.SortedFunc(maps.Keys(m.seqs), func(a, b int) int { return int(m.seqs[a]) - int(m.seqs[b]) }) {
			if !yield(m.message(key), nil) {
				return
			}
		}
	}
}

// keyWatch is a bucket's reader that has read all of a model.
type keyWatch struct {
	*Bucket
	t     *testing.T
	model *modelBucket
	done  Signal
}

func watchKeys(t *testing.T, model *modelBucket, inMemory int) keyWatch {
	w := keyWatch{&Bucket{keySpace: keySpace{disk.New(t.TempDir()), inMemory}}, t, model, NewSignal()}
	w.State = &State{Table: &spec.Table{}, stream: model, logger: slog.New(slog.DiscardHandler)}
	w.extent, _ = model.Extent(t.Context())
	w.Cursor, w.told = shardlog.Cursor{Seq: model.last + 1, Keys: w.extent.Subjects()}, w.extent.Now
	w.stored = w.Cursor
	w.inheritKeys()
	scanner, ended := w.keys.scanner(t.Context(), model, w.done), make(chan error)
	go func() { ended <- scanner() }()
	t.Cleanup(func() {
		err := <-ended
		if w.keys.close(); err != nil || w.keySpace.dir.Used() > 0 {
			t.Errorf("%d bytes of files are left: %v", w.keySpace.dir.Used(), err)
		}
	})
	return w
}

func (w keyWatch) put(key int) {
	w.model.last++
	w.model.seqs[key], w.Cursor.Seq = w.model.last, w.model.last+1
	w.keys.note(entryOf(w.model.message(key), 0))
}

// findsLoss makes every check that is due once the pause between scans is over.
func (w keyWatch) findsLoss() bool {
	w.extent, _ = w.model.Extent(w.t.Context())
	w.keys.nextScan = time.Time{}
	for range 3 { // to compact, to ask and to compare
		if err := w.checkKeys(); err != nil {
			w.t.Fatal(err)
		}
		if w.keys.asked {
			<-w.done
		}
	}
	return w.stale
}

func TestALostKeyIsFoundWhereverTheKeysAreKept(t *testing.T) {
	t.Parallel()
	const keys = 600
	for _, inMemory := range []int{100, keysInMemory} {
		for _, inherited := range []int{0, keys} {
			t.Run(fmt.Sprintf("%d in memory, %d inherited", inMemory, inherited), func(t *testing.T) {
				t.Parallel()
				model, random := &modelBucket{seqs: map[int]uint64{}}, rand.New(rand.NewPCG(1, 2))
				for key := range inherited {
					model.last++
					model.seqs[key] = model.last
				}
				w := watchKeys(t, model, inMemory)
				for key := inherited; key < keys; key++ {
					w.put(key)
				}
				for range 8 {
					for range keys {
						w.put(keys/2 + random.IntN(keys))
					}
					if w.findsLoss() || model.scans != inherited/keys {
						t.Fatalf("after overwrites, the table is stale: %t, and there were %d scans", w.stale, model.scans)
					}
					if len(w.keys.recent) > inMemory || w.keys.older.Len() > 4*len(model.seqs) {
						t.Fatalf("%d keys are in memory, and %d in the log", len(w.keys.recent), w.keys.older.Len())
					}
				}
				delete(model.seqs, 7)
				if w.put(-1); !w.findsLoss() {
					t.Error("a key was removed and another added, and the table is not stale")
				}
			})
		}
	}
}

// BenchmarkBucketKeys takes b.N keys through a load, a scan and their comparison.
func BenchmarkBucketKeys(b *testing.B) {
	space, random := keySpace{disk.New(b.TempDir()), keysInMemory}, rand.New(rand.NewPCG(1, 2))
	k := &keyIndex{keySet: newKeySet(space), pending: &keyScan{messages: space.newLog(), last: uint64(b.N)}}
	defer k.close()
	for n := range b.N {
		e := keylog.Entry{Key: random.Uint64(), Seq: uint64(n + 1), Expires: never}
		k.note(e)
		k.pending.messages.Add(e)
	}
	if lost, err := k.reconcile(k.pending); lost || err != nil {
		b.Fatal(lost, err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/1e6, "peak-heap-MB")
	b.ReportMetric(float64(space.dir.Used())/float64(b.N), "disk-B/key")
}
