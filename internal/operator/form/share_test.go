package form_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Every record has the fields k, id, name, n, at and gone, so any input can take it.
var sharedFiles = map[string]string{
	"one": `
key: k
timeout: 3s
retries: 1
sources: {a: {dedupe: {by: name, within: 5s}}, b: {}}
tables: {own: {key: k, by: 'a:k', wait: 4s, delete_when: gone}, all: {key: name, by: 'b:name', wait: 2s, optional: true, expire: 6s}}
select: [k, 'a:n as a', 'b:n as b', 'own:n as own', 'all:n as all']`,
	"collect": `
key: [k, name]
match: collect
timeout: 9s
sources: {a: {}, b: {optional: true}}
select: [k, 'a:n as a', 'b:n as b']`,
	"many": `
key: k
sources: {a: {}}
tables: {lines: {key: id, many: k, by: 'a:k', delete_when: gone}}
select: [k, 'a:n as a', lines]`,
	"history": `
key: k
lateness: 5s
sources: {a: {time: '$time'}}
tables: {lines: {key: id, many: k, by: 'a:k', time: at, wait: 2s, delete_when: gone}}
select: [k, 'a:n as a', lines]`,
	"windows": `
key: k
window: {size: 8s, every: 4s}
sources: {a: {}, b: {optional: true}}
tables: {own: {key: k, by: k, wait: 4s, delete_when: gone}}
compute: {total: 'sum(a, .n)', count: len(b)}
select: [k, $window.start as start, total, count, 'own:n as own']`,
	"sessions": `
key: k
window: {gap: 2s}
sources: {a: {}}
compute: {total: 'sum(a, .n)'}`,
	"view": `
settle: 1s
tables:
  orders: {key: k, delete_when: gone}
  lines: {key: id, many: k, delete_when: gone}
  names: {key: name, by: 'orders:name', delete_when: gone}
select: [k, 'orders:n as n', lines, 'names:n as name']`,
}

// fleet is all the shards of a join, and what a router does for them.
type fleet struct {
	t      *testing.T
	router *record.Reader
	shards []form.Operator
	stores []cold.Store
	// decided has each key's outcomes in order. settled counts the sources' records that have had one.
	decided       map[string][]string
	sent, settled uint64
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func newFleet(t *testing.T, join *spec.Spec, store cold.Store) *fleet {
	f := &fleet{t: t, stores: []cold.Store{store}, decided: map[string][]string{}}
	op, err := form.New(version.Newest, join, 0, store, f.take)
	f.must(err)
	f.shards = []form.Operator{op}
	f.router, err = record.NewReader(join)
	f.must(err)
	return f
}

func (f *fleet) take(o *operator.Outcome) bool {
	if o.Kind == operator.Changed || o.Kind == operator.Copied {
		return true
	}
	text := fmt.Appendf(nil, "%d %s ", o.Kind, o.Reason)
	if o.Kind == operator.Row {
		text, _ = o.AppendRow(text, 1<<20)
	}
	for _, m := range o.Members {
		if text = fmt.Appendf(text, " #%d", m.Seq); m.Settled && m.Source < len(f.shards[0].Spec().Sources) {
			f.settled++
		}
	}
	f.decided[string(o.RawKey())] = append(f.decided[string(o.RawKey())], string(text))
	return true
}

// restored returns a copy of an operator, by way of a snapshot.
func (f *fleet) restored(op form.Operator, store cold.Store) (form.Operator, cold.Store) {
	var snapshot bytes.Buffer
	f.must(op.Snapshot(&snapshot))
	store = spilltest.Reopen(f.t, store)
	op, err := form.Restore(&snapshot, store, f.take)
	f.must(err)
	return op, store
}

func (f *fleet) grow(to int) {
	shards, stores := make([]form.Operator, to), make([]cold.Store, to)
	var waiting uint64
	for n := range to {
		op, store := f.restored(f.shards[n%len(f.shards)], f.stores[n%len(f.shards)])
		unsettled, err := op.KeepShare(n, to)
		f.must(err)
		for _, count := range unsettled {
			waiting += count
		}
		if shards[n], stores[n] = op, store; n >= len(f.shards) { // a child's owner starts from its snapshot
			shards[n], stores[n] = f.restored(op, store)
		}
	}
	if waiting != f.sent-f.settled {
		f.t.Errorf("the %d shards have %d unsettled records, want %d", to, waiting, f.sent-f.settled)
	}
	router, err := record.NewReader(shards[0].Spec())
	f.must(err)
	f.shards, f.stores, f.router = shards, stores, router
}

func (f *fleet) tick(now time.Time) {
	for _, op := range f.shards {
		op.Tick(now)
	}
}

func (f *fleet) send(rec record.Record) {
	if f.tick(rec.Stored); f.shards[0].Spec().SourceIndex(rec.Source) >= 0 {
		f.sent++
	}
	found := f.router.Locate(&rec)
	for n, op := range f.shards {
		own := rec
		if found.BareFor(n) {
			own.Data = record.AppendBareKey(nil, found.RawKey)
		}
		if found.Reaches(n) {
			op.Add(&own)
		}
	}
}

// dividedKeys adds up the keys of the tables that are not copied. It leaves out histories with many, where each
// shard counts the keys that it has been told are elsewhere.
func (f *fleet) dividedKeys() (keys int) {
	for _, op := range f.shards {
		for i, t := range op.Stats().Tables {
			if table := &op.Spec().Tables[i]; spec.Divided(op.Spec(), table) && table.Time == "" {
				keys += t.Keys
			}
		}
	}
	return keys
}

// TestSharesDecideAsTheWholeWould gives one log to a shard that stays whole and in memory, and to
// one that spills and is divided twice.
func TestSharesDecideAsTheWholeWould(t *testing.T) {
	t.Parallel()
	for name, file := range sharedFiles {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				t.Parallel()
				join, err := joinfile.Parse([]byte("name: j\nshards: 1" + file))
				if err != nil {
					t.Fatal(err)
				}
				store := cold.None
				if seed > 0 {
					store = spilltest.Random(t, seed)
				}
				whole, divided := newFleet(t, join, cold.None), newFleet(t, join, store)
				random, inputs, now := rand.New(rand.NewPCG(seed, 0)), spec.InputNames(join), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
				for n := range 240 {
					if to, grows := map[int]int{80: 2, 160: 6}[n]; grows {
						if divided.grow(to); divided.dividedKeys() != whole.dividedKeys() {
							t.Errorf("%d shards have %d keys in divided tables, want %d", to, divided.dividedKeys(), whole.dividedKeys())
						}
					}
					now = now.Add(time.Duration(1+random.IntN(200)) * time.Millisecond)
					rec := record.Record{Position: record.Position{Seq: uint64(n + 1)}, Source: inputs[random.IntN(len(inputs))], Stored: now}
					rec.Data = fmt.Appendf(nil, `{"k":%d,"id":%d,"name":"n%d","n":%d,"at":%q,"gone":%t}`,
						random.IntN(12), random.IntN(20), random.IntN(4), n, now.Format(time.RFC3339Nano), random.IntN(6) == 0)
					whole.send(rec)
					divided.send(rec)
				}
				whole.tick(now.Add(time.Hour))
				divided.tick(now.Add(time.Hour))
				if len(whole.decided) < 10 || len(divided.decided) != len(whole.decided) {
					t.Errorf("%d keys have outcomes, and %d without growing", len(divided.decided), len(whole.decided))
				}
				for _, key := range slices.Sorted(maps.Keys(whole.decided)) {
					if got, want := divided.decided[key], whole.decided[key]; !slices.Equal(got, want) {
						t.Fatalf("key %q has the outcomes\n%q\nwant\n%q", key, got, want)
					}
				}
			})
		}
	}
}
