package view

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// history applies the same random changes to a cluster and to the model.
type history struct {
	*cluster
	random *rand.Rand
	shape  shape
	db     database
	// changed is when each customer was last written.
	changed map[int]time.Time
}

// play returns all that a seed's history gives. With restarts, the shards are also restored from snapshots.
func play(t *testing.T, seed uint64, steps int, newStore func() cold.Store, restarts bool) []string {
	h := &history{random: rand.New(rand.NewPCG(seed, 0)), changed: map[int]time.Time{}}
	h.shape, h.db = randomShape(h.random), database{"orders": {}, "lines": {}, "products": {}, "customers": {}}
	h.cluster = newCluster(t, h.shape.file(), newStore)
	for range steps {
		switch n := h.random.IntN(100); {
		case n < 80:
			h.pass(time.Duration(h.random.IntN(3)) * 20 * time.Millisecond)
			h.change([]string{"orders", "orders", "lines", "lines", "lines", "products", "customers"}[h.random.IntN(7)])
		case n < 90:
			h.pause()
		case n < 93:
			h.reload()
		case n < 95:
			h.shape.computesTotal, h.shape.leastTotal, h.shape.optionalProducts = !h.shape.computesTotal, h.random.IntN(2)*4, h.random.IntN(2) == 0
			h.reconfigure(h.shape.file())
		case n == 95 && h.shape.shards < 4:
			h.shape.shards *= 2
			h.grow()
		case restarts:
			h.restart()
		}
	}
	h.pause()
	return h.given
}

func (h *history) change(table string) {
	id, old := 1+h.random.IntN(ids[table]), 1+h.random.IntN(ids[table])
	after, inBucket := randomFields(h.random, table, id), table == "customers" && h.shape.bucket
	event := map[string]any{"op": "u", "after": after}
	switch n := h.random.IntN(40); {
	case n < 7:
		event, after = map[string]any{"op": "d", "before": fields{"id": id}}, nil
	case n < 10 && !inBucket:
		event["before"] = fields{"id": old}
		delete(h.db[table], old)
	case n == 10 && !inBucket:
		event, after = map[string]any{"op": "t"}, nil
		clear(h.db[table])
	}
	if delete(h.db[table], id); after != nil {
		h.db[table][id] = after
	}
	if table == "customers" {
		h.changed[id] = h.now
	}
	switch {
	case !inBucket:
		h.load(table, "", jsonOf(event))
	case after == nil:
		h.load(table, fmt.Sprint("$KV.CUSTOMERS.", id), "")
	default:
		h.load(table, fmt.Sprint("$KV.CUSTOMERS.", id), jsonOf(after))
	}
}

// reload loads the bucket again, less a key whose delete the router has missed.
func (h *history) reload() {
	if !h.shape.bucket {
		return
	}
	h.expire()
	delete(h.db["customers"], 1+h.random.IntN(2*ids["customers"]))
	for _, v := range h.shards {
		v.ClearTable("customers")
	}
	for _, id := range slices.Sorted(maps.Keys(h.db["customers"])) {
		h.changed[id] = h.now
		h.load("customers", fmt.Sprint("$KV.CUSTOMERS.", id), jsonOf(h.db["customers"][id]))
		h.pass(0)
	}
}

func (h *history) expire() (soon bool) {
	for id := range h.db["customers"] {
		if age := h.now.Sub(h.changed[id]); h.shape.expire > 0 && age >= h.shape.expire {
			delete(h.db["customers"], id)
			soon = soon || age <= h.shape.expire+h.shape.settle
		}
	}
	return soon
}

func (h *history) pause() {
	for h.pass(time.Duration(1+h.random.IntN(6)) * time.Second); h.expire(); {
		h.pass(time.Second)
	}
	want, lacking := h.db.joinAfresh(h.shape)
	got := map[string]string{}
	for key, text := range h.rows {
		got[key] = sortedJSON(text)
	}
	if !maps.Equal(got, want) || h.letters != nil {
		h.t.Fatalf("%s\nthe rows are\n%v, want\n%v\nletters: %q", h.shape.file(), got, want, h.letters)
	}
	counts := h.counts()
	if counts.Rows != len(want) || counts.Lacking != lacking || counts.Rows+counts.Lacking+counts.Filtered != len(h.db["orders"]) || counts.Settling != 0 {
		h.t.Fatalf("the counts are %+v, want %d rows and %d lacking of %d", counts, len(want), lacking, len(h.db["orders"]))
	}
	var keys int
	for _, v := range h.shards {
		keys += v.Stats().Tables[root].Keys
	}
	if keys != len(h.db["orders"]) {
		h.t.Fatalf("the shards hold %d orders, want %d", keys, len(h.db["orders"]))
	}
	if h.fates != h.sent {
		h.t.Fatalf("%d changes have %d fates", h.sent, h.fates)
	}
}

func TestRowsEqualTheJoinDoneAfresh(t *testing.T) {
	t.Parallel()
	var given int
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { given += len(play(t, seed, 300, inMemory, false)) })
	}
	if given < 40*30 {
		t.Errorf("the histories gave only %d rows and removals", given)
	}
}

func TestSnapshotsAndSpillsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			const steps = 150
			want := play(t, seed, steps, inMemory, false)
			for name, newStore := range map[string]func() cold.Store{
				"in memory":        inMemory,
				"always spilled":   func() cold.Store { return spilltest.Tiny(t) },
				"randomly spilled": func() cold.Store { return spilltest.Random(t, seed) },
			} {
				if got := play(t, seed, steps, newStore, true); !slices.Equal(got, want) {
					t.Errorf("%s, it gives\n%q, want\n%q", name, got, want)
				}
			}
		})
	}
}
