package table_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// reloaded is what a snapshot makes of a table.
func reloaded(t *table.Table, options table.Options) *table.Table {
	next := table.New(options)
	for e := range t.All() {
		next.Load(&e)
	}
	return next
}

// The keys grow and shrink in number by turns, so that the places and the arena do too.
func TestLatestIsAMap(t *testing.T) {
	t.Parallel()
	type held struct {
		value   string
		changed int64
	}
	random, options := rand.New(rand.NewPCG(1, 2)), table.Options{Lifetime: 15_000}
	entries, want := table.New(options), map[string]held{}
	for now := range int64(100_000) {
		key, size := fmt.Sprint(random.IntN(4000)), 1+random.IntN(200)
		if now%1000 == 0 {
			size = 70_000
		}
		value := strings.Repeat(string(rune('a'+now%26)), size)
		if shrinking := now/25_000%2 == 1; shrinking == (random.IntN(50) > 0) {
			value = ""
		}
		entries.Apply(&table.Entry{Key: []byte(key), Value: []byte(value), Changed: now})
		if want[key] = (held{value, now}); value == "" {
			delete(want, key)
		}
		if now%2500 != 0 {
			continue
		}
		entries.Expire(now)
		maps.DeleteFunc(want, func(_ string, h held) bool { return h.changed+options.Lifetime <= now })
		for n := range 4000 {
			key := fmt.Sprint(n)
			e := table.Entry{Value: []byte("left over")}
			if entries.Newest([]byte(key), &e); (held{string(e.Value), e.Changed}) != want[key] {
				t.Fatalf("at %d, key %s has %.20q from %d, want %.20q from %d", now, key, e.Value, e.Changed, want[key].value, want[key].changed)
			}
		}
		if got, again := entries.Size(), reloaded(entries, options).Size(); got.Keys != len(want) || got != again {
			t.Fatalf("at %d the size is %+v, and %+v once reloaded, want %d keys", now, got, again, len(want))
		}
	}
}

func TestHistoryHasWhatIsInForceAndNoMore(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	entries, changes := table.New(table.Options{History: true}), map[string]map[int64]string{"p": {}, "q": {}, "r": {}}
	for horizon := range int64(600) {
		for range random.IntN(3) {
			key, time, value := string("pqr"[random.IntN(3)]), horizon+random.Int64N(10), ""
			if random.IntN(3) > 0 {
				value = fmt.Sprint(random.Int())
			}
			entries.Apply(&table.Entry{Key: []byte(key), Time: time, Value: []byte(value)})
			changes[key][time] = value
		}
		entries.Prune(horizon)
		needed := 0
		for key, versions := range changes {
			var inForce string
			for time := range horizon + 10 {
				value, changed := versions[time]
				if changed {
					inForce = value
				}
				if time < horizon {
					continue
				}
				if time == horizon && inForce != "" || time > horizon && changed {
					needed++
				}
				if e, found := entries.At([]byte(key), time); string(e.Value) != inForce || found != (inForce != "") {
					t.Fatalf("with the horizon at %d, key %s has %q at %d, want %q", horizon, key, e.Value, time, inForce)
				}
			}
		}
		if got := entries.Size().Entries; got != needed {
			t.Fatalf("with the horizon at %d there are %d versions, want %d", horizon, got, needed)
		}
	}
}

func TestRekeyedTableIsTheSameOnceReloaded(t *testing.T) {
	t.Parallel()
	describe := func(t *table.Table) []string {
		var all []string
		for e := range t.All() {
			all = append(all, fmt.Sprintf("%s from %s at %d: %s", e.Key, e.Origin, e.Time, e.Value))
		}
		return slices.SortedFunc(slices.Values(all), cmp.Compare)
	}
	for _, history := range []bool{false, true} {
		random, options := rand.New(rand.NewPCG(5, 6)), table.Options{History: history, Origins: true}
		steady, restless := table.New(options), table.New(options)
		for now := range int64(200) {
			change := table.Entry{Origin: fmt.Append(nil, random.IntN(4)), Changed: now}
			if history {
				change.Time = now - random.Int64N(3)
			}
			if random.IntN(4) > 0 {
				change.Key, change.Value = []byte{"pqrs"[random.IntN(4)]}, fmt.Append(nil, now)
			}
			steady.Apply(&change)
			restless.Apply(&change)
			restless = reloaded(restless, options)
			if got, want := describe(restless), describe(steady); !slices.Equal(got, want) {
				t.Fatalf("history %t, after change %d:\n got %q\nwant %q", history, now, got, want)
			}
		}
	}
}

// The model is the bucket itself: a key has the latest of the living values that give it.
func TestKeyOfSeveralOriginsHasTheLatestThatLives(t *testing.T) {
	t.Parallel()
	random, options := rand.New(rand.NewPCG(7, 8)), table.Options{Origins: true}
	entries, bucket := table.New(options), map[string]table.Entry{}
	for now := int64(1); now < 3000; now++ {
		change := table.Entry{Origin: fmt.Append(nil, random.IntN(8)), Changed: now, Expires: now + 1 + random.Int64N(30)}
		if random.IntN(5) > 0 {
			change.Key = []byte{"pqr"[random.IntN(3)]}
		}
		if change.Key != nil && random.IntN(5) > 0 {
			change.Value = fmt.Append(nil, now)
		}
		entries.Apply(&change)
		if entries.Expire(now); random.IntN(10) == 0 {
			entries = reloaded(entries, options)
		}
		bucket[string(change.Origin)] = change
		maps.DeleteFunc(bucket, func(_ string, e table.Entry) bool { return e.Removal() || e.Expires <= now })
		for _, key := range []string{"p", "q", "r"} {
			var got, want table.Entry
			for _, e := range bucket {
				if string(e.Key) == key && e.Changed > want.Changed {
					want = e
				}
			}
			if entries.Newest([]byte(key), &got); string(got.Value) != string(want.Value) {
				t.Fatalf("at %d, key %s has %q, want %q", now, key, got.Value, want.Value)
			}
		}
		if size := entries.Size(); size.Entries+size.Reserves != len(bucket) {
			t.Fatalf("at %d the size is %+v, want %d in all", now, size, len(bucket))
		}
	}
}

func TestOneKeyOverwrittenStaysFlat(t *testing.T) {
	t.Parallel()
	const changes = 20_000
	for name, c := range map[string]struct {
		options table.Options
		// stalled says that the horizon stands still, and sameTime that the changes' dates do.
		stalled, sameTime bool
	}{
		"latest":                  {},
		"expiring":                {options: table.Options{Lifetime: 2 * changes}},
		"rekeyed":                 {options: table.Options{Origins: true}},
		"history":                 {options: table.Options{History: true}},
		"expiring history":        {options: table.Options{History: true, Lifetime: 2 * changes}},
		"history of one date":     {options: table.Options{History: true}, stalled: true, sameTime: true},
		"history that lives less": {options: table.Options{History: true, Lifetime: 1}, stalled: true},
	} {
		entries := table.New(c.options)
		for now := range int64(changes) {
			change := table.Entry{Key: []byte("k"), Origin: fmt.Append(nil, now/3), Value: make([]byte, (now+1)%3*50), Changed: now, Time: now}
			if c.sameTime {
				change.Time = 1
			}
			if entries.Expire(now); c.options.History && !c.stalled {
				entries.Prune(now - 10)
			}
			entries.Apply(&change)
		}
		if size, loose := entries.Size(), entries.Bookkeeping(); size.Bytes > 4000 || loose > 200 || entries.Footprint() > 256<<10 {
			t.Errorf("%s: %+v, with %d alarms and origins, in an arena of %d bytes", name, size, loose, entries.Footprint())
		}
	}
}
