package spill_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// pending is a hot part that is only a list of entries.
type pending struct {
	store   cold.Store
	entries []cold.Entry
}

func (p *pending) HotSize() (size int64) { return int64(len(p.entries)) * 1000 }

func (p *pending) Spill() {
	for _, e := range p.entries {
		p.store.Space("s").Add(e)
	}
	p.entries = nil
}

type entryID struct{ key, sub string }

// model is a space that is too simple to be wrong.
type model map[entryID]cold.Entry

func (m model) least(by func(cold.Entry) (order []byte, counts bool)) (least cold.Entry, found bool) {
	for _, e := range m {
		order, counts := by(e)
		if best, _ := by(least); counts && (!found || bytes.Compare(order, best) < 0) {
			least, found = e, true
		}
	}
	return least, found
}

func show(e cold.Entry) string { return fmt.Sprintf("%q %q %q %q", e.Key, e.Sub, e.Due, e.Value) }

func TestSpaceAgreesWithAMap(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			text := func(most int) (b []byte) { // with zeros, and often the start of another text
				for range random.IntN(most + 1) {
					b = append(b, "\x00\x01a\xff"[random.IntN(4)])
				}
				return b
			}
			keySize, subSize := 1+int(seed%3)*2, 7-int(seed%3)*3
			hot, want := &pending{store: spilltest.Tiny(t)}, model{}
			compare := func(what string, got cold.Entry, found bool, e cold.Entry, exists bool) {
				t.Helper()
				if found != exists || found && show(got) != show(e) {
					t.Fatalf("%s: got %s (%v), want %s (%v)", what, show(got), found, show(e), exists)
				}
				if found && random.IntN(3) > 0 {
					hot.store.Space("s").Remove(got)
					delete(want, entryID{string(got.Key), string(got.Sub)})
				}
			}
			for range 1500 {
				space, key, from := hot.store.Space("s"), text(keySize), text(subSize)
				switch step := random.IntN(100); {
				case step < 12:
					for range 1 + random.IntN(20) {
						e := cold.Entry{Key: text(keySize), Sub: text(subSize), Due: text(4), Value: []byte(strings.Repeat("v", random.IntN(70)))}
						id := entryID{string(e.Key), string(e.Sub)}
						if _, has := want[id]; !has {
							want[id], hot.entries = e, append(hot.entries, e)
						}
					}
					hot.store.Fit(hot)
				case step < 13:
					hot.store = spilltest.Reopen(t, hot.store)
				case step < 40:
					got, found := space.Get(key)
					e, exists := want[entryID{key: string(key)}]
					compare("Get", got, found, e, exists)
				case step < 80:
					got, found := space.Seek(key, from)
					e, exists := want.least(func(e cold.Entry) ([]byte, bool) {
						return e.Sub, bytes.Equal(e.Key, key) && bytes.Compare(e.Sub, from) >= 0
					})
					compare("Seek", got, found, e, exists)
				default:
					e, exists := want.least(func(e cold.Entry) ([]byte, bool) { return e.Due, len(e.Due) > 0 })
					if due := space.FirstDue(); !bytes.Equal(due, e.Due) {
						t.Fatalf("the first due is %q, want %q", due, e.Due)
					}
					got, found := space.First()
					if tied := want[entryID{string(got.Key), string(got.Sub)}]; bytes.Equal(tied.Due, e.Due) {
						e = tied
					}
					compare("First", got, found, e, exists)
				}
			}
			var all, wanted []string
			for e := range hot.store.Space("s").All() {
				all = append(all, show(e))
			}
			for e := range maps.Values(want) {
				wanted = append(wanted, show(e))
			}
			slices.Sort(all)
			if slices.Sort(wanted); !slices.Equal(all, wanted) || hot.store.Space("s").Len() != len(want) {
				t.Errorf("the space has %d entries and counts %d, want %d", len(all), hot.store.Space("s").Len(), len(want))
			}
		})
	}
}

func TestSeekJumpsOverRemovedEntries(t *testing.T) {
	hot := &pending{store: spilltest.Tiny(t)}
	for n := range int64(1000) {
		hot.entries = append(hot.entries, cold.Entry{Key: []byte("k"), Sub: cold.AppendTime(nil, n)})
	}
	hot.store.Fit(hot)
	space := hot.store.Space("s")
	for n := range int64(1000) {
		e, found := space.Seek([]byte("k"), nil)
		if !found || cold.Time(e.Sub) != n {
			t.Fatalf("entry %d: got %s", n, show(e))
		}
		space.Remove(e)
	}
	if e, found := space.Seek([]byte("k"), nil); found {
		t.Errorf("got %s after the last", show(e))
	}
}
