package table_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// markedValues gives a frozen value a mark, so that a value which is not thawed shows.
type markedValues struct{}

func (markedValues) AppendFrozen(dst []byte, e *table.Entry) []byte {
	return append(append(dst, "frozen "...), e.Value...)
}

func (markedValues) Thaw(e *table.Entry) []byte { return e.Value[len("frozen "):] }

// play applies one random history to a table, and returns all that can be seen of the table on the way.
func play(t *testing.T, options table.Options, seed uint64) (seen []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	note := func(what string, e *table.Entry) {
		seen = append(seen, fmt.Sprintf("%s %s in %s from %s at %d: %s", what, e.Key, e.Parent, e.Origin, e.Time, e.Value))
	}
	if options.Values = (markedValues{}); !options.History {
		options.Changed = func(was, now *table.Entry) { note("was", was); note("is", now) }
	}
	entries := table.New(options)
	for now := int64(1); now < 150; now++ {
		change := table.Entry{Key: fmt.Append(nil, random.IntN(6)*3), Changed: now, Parent: []byte{"pq"[random.IntN(2)]}}
		if random.IntN(5) > 0 {
			change.Value = fmt.Append(nil, now)
		}
		if random.IntN(3) == 0 {
			change.Expires = now + 1 + random.Int64N(9)
		}
		if options.Origins {
			change.Origin = fmt.Append(nil, random.IntN(12))
		}
		if entries.Expire(now); options.History {
			change.Time = now - random.Int64N(8)
			entries.Prune(now - 12)
		}
		entries.Apply(&change)
		options.Cold.Fit(entries)
		switch random.IntN(40) {
		case 0, 1, 2:
			hot, _ := entries.Hot()
			options.Cold = spilltest.Reopen(t, options.Cold)
			next := table.New(options)
			for e := range hot {
				next.Load(&e)
			}
			next.RestoreCold(entries.ColdState())
			entries = next
		case 3:
			for e := range entries.Drain() {
				entries.Load(&e)
				options.Cold.Fit(entries)
			}
		}

		start := len(seen)
		for e := range entries.All() {
			note(fmt.Sprint("entry ", e.Reserve), &e)
		}
		for key := range entries.Keys() {
			seen = append(seen, "key "+string(key))
		}
		slices.Sort(seen[start:])
		date := now - random.Int64N(12)
		for e := range entries.Children([]byte("p"), date) {
			note("child", &e)
		}
		for _, e := range entries.Versions(change.Key) {
			note("version", &e)
		}
		seen = append(seen, fmt.Sprint("size at ", now, entries.Size()))
	}
	if entries.Clear(); entries.Size() != (table.Size{}) || entries.Bookkeeping() != 0 {
		t.Errorf("once cleared, the table has %+v and %d more", entries.Size(), entries.Bookkeeping())
	}
	return seen
}

func TestWhichPartHoldsAnEntryChangesNothing(t *testing.T) {
	t.Parallel()
	for kind := range uint64(8) {
		options := table.Options{Parents: true, History: kind&1 != 0, Origins: kind&2 != 0, Lifetime: int64(kind&4) * 4, Cold: cold.None}
		want := play(t, options, kind)
		for name, store := range map[string]cold.Store{"tiny": spilltest.Tiny(t), "random": spilltest.Random(t, kind)} {
			options.Cold = store
			for i, got := range play(t, options, kind) {
				if got != want[i] {
					t.Fatalf("kind %03b with the %s store, after %q:\n got %s\nwant %s", kind, name, want[max(i-8, 0):i], got, want[i])
				}
			}
		}
	}
}

func TestChildrenComeInOrderOfKeyAndFollowTheirParent(t *testing.T) {
	t.Parallel()
	store := spilltest.Tiny(t)
	entries, keys := table.New(table.Options{Parents: true, Cold: store}), []string{"-10", "-2.5", "-2", "0", "0.5", "2", "10", "007", "a", "ab"}
	for n, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(keys)) {
		if entries.Apply(&table.Entry{Key: []byte(keys[i]), Parent: []byte("p"), Value: []byte("x")}); n == len(keys)/2 {
			store.Fit(entries)
		}
	}
	entries.Apply(&table.Entry{Key: []byte("a"), Parent: []byte("q"), Value: []byte("x")})
	entries.Apply(&table.Entry{Key: []byte("ab")})
	for parent, want := range map[string][]string{"p": keys[:8], "q": {"a"}, "r": nil} {
		var got []string
		for e := range entries.Children([]byte(parent), 0) {
			got = append(got, string(e.Key))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", parent, got, want)
		}
	}
}

// BenchmarkChangeOfAChild should take about the same time for any number of children.
func BenchmarkChangeOfAChild(b *testing.B) {
	for _, children := range []int{100, 100_000} {
		b.Run(fmt.Sprint(children), func(b *testing.B) {
			entries, change := table.New(table.Options{Parents: true}), table.Entry{Parent: []byte("p"), Value: bytes.Repeat([]byte("x"), 100)}
			apply := func(n int) {
				change.Key = fmt.Append(change.Key[:0], n*7919%children)
				entries.Apply(&change)
			}
			for n := range children {
				apply(n)
			}
			for n := 0; b.Loop(); n++ {
				apply(n)
			}
		})
	}
}
