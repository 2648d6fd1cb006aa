package spill_test

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill"
)

func TestCompactLeavesOnlyTheShareInTheFiles(t *testing.T) {
	t.Parallel()
	store := spill.NewResources(spill.Limits{Memory: 1 << 30}).NewStore(t.Context(), 16<<10)
	defer store.Close()
	space, kept := store.Space("s"), map[string][]byte{}
	for n := range 2000 {
		e := cold.Entry{Key: []byte(strconv.Itoa(n)), Due: cold.AppendTime(nil, int64(n)), Value: []byte(rand.Text() + rand.Text())}
		if space.Add(e); n%4 == 3 {
			kept[string(e.Key)] = e.Value
		}
	}
	for e := range space.All() {
		if kept[string(e.Key)] == nil {
			space.Remove(e)
		}
	}
	before := store.Files().Bytes
	if store.Compact(); store.Err() != nil || store.Files().Bytes > before/2 || space.Len() != len(kept) {
		t.Fatalf("%d entries take %d bytes, which were %d (error: %v)", space.Len(), store.Files().Bytes, before, store.Err())
	}
	for key, value := range kept {
		if e, _ := space.Get([]byte(key)); !bytes.Equal(e.Value, value) {
			t.Fatalf("key %s has %q, want %q", key, e.Value, value)
		}
	}
	if first, _ := space.First(); string(first.Key) != "3" {
		t.Errorf("the first entry that is due has the key %q, want 3", first.Key)
	}
}
