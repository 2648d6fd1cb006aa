package spill_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// busyKeys is a hot part whose keys each come back whole when a record needs them.
type busyKeys struct {
	each   int64
	hot    map[int]bool
	spills int
}

func (k *busyKeys) HotSize() int64 { return k.each * int64(len(k.hot)) }
func (k *busyKeys) Spill()         { k.hot, k.spills = map[int]bool{}, k.spills+1 }

func TestBusyKeysAreNotRewrittenForEveryRecord(t *testing.T) {
	t.Parallel()
	store := spill.NewResources(spill.Limits{Memory: 256 << 20}).NewStore(t.Context(), 1<<20)
	defer store.Close()
	space, value := store.Space("quiet keys"), make([]byte, 1<<20)
	for n := range 34 { // enough for the shard to keep its hot part small
		_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(value)
		space.Add(cold.Entry{Key: []byte(strconv.Itoa(n)), Value: value})
	}
	for _, c := range []struct {
		name       string
		keys, each int
		spill      bool
	}{
		{"one key over the budget", 1, 300 << 20, false},
		{"several keys within the budget", 10, 5 << 20, false},
		{"many small keys", 5000, 10 << 10, true},
		{"several keys over the budget", 100, 5 << 20, true},
	} {
		keys := &busyKeys{each: int64(c.each)}
		store.Spill(keys)
		keys.spills = 0
		for n := range 5000 {
			keys.hot[n%c.keys] = true
			store.Fit(keys)
		}
		if keys.spills > 0 != c.spill {
			t.Errorf("%s: 5,000 records caused %d spills", c.name, keys.spills)
		}
		store.Spill(keys)
	}
}
