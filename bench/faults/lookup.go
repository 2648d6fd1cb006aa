//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// In both lookups, table b is divided among the shards and table c is copied to each.
var (
	lookup = lookupMode("lookup", 10, [2]table{
		{name: "b", keys: dividedKeys},
		{name: "c", keys: copiedKeys, history: jetstream.KeyValueMaxHistory},
	})
	// lookupLatest has the usual bucket, which loses the values that an outage overwrites.
	lookupLatest = lookupMode("lookup-latest", 1, [2]table{
		{name: "b", keys: dividedKeys, history: 1},
		{name: "c", keys: copiedKeys},
	})
)

const (
	dividedKeys, copiedKeys = 5000, 500
	lookupWait              = 2 * time.Second
)

func lookupMode(name string, pack int, tables [2]table) mode {
	return mode{
		name: name, pack: pack,
		trial: func(p plain) trial { return &looking{random: p.random, tables: tables} },
		file: fmt.Sprintf(`
sources:
  a: {from: {subject: own.a, create: true}}
tables:
  b: {by: "a:k", wait: %v, %s}
  c: {by: "a:group", wait: %[1]v, fields: [id], %[3]s}
select: [k, "a:id as a", "b:id as b", "c:id as c"]`, lookupWait, tables[0].origin(), tables[1].origin()),
	}
}

// looking is the trial of a lookup whose tables change. It stores one batch after another,
// of records or of one table's changes, so their order is known without asking the servers.
type looking struct {
	random  *rand.Rand
	tables  [2]table
	records []check.Record
	story   check.Story
}

func (l *looking) prepare(ctx context.Context, js jetstream.JetStream, replicas int) error {
	for i := range l.tables {
		t := &l.tables[i]
		l.story.Tables = append(l.story.Tables, check.Table{Keys: t.keys, Lossy: t.history == 1})
		if err := t.create(ctx, js, replicas); err != nil {
			return err
		}
		if err := l.change(ctx, js, i, l.random.Perm(t.keys)[:t.keys*19/20]); err != nil {
			return err
		}
	}
	return nil
}

func (l *looking) feed(ctx context.Context, r *rig, n int) error {
	// Each key changes about as often as five records ask for one of the divided table.
	for i, t := range l.tables {
		changes := min((max(n, 0)*t.keys+l.random.IntN(5*dividedKeys))/(5*dividedKeys), t.keys)
		if err := l.change(ctx, r.producer, i, l.random.Perm(t.keys)[:changes]); err != nil {
			return err
		}
	}
	from := len(l.records)
	for range n {
		l.records = append(l.records, check.Record{ID: len(l.records), Key: l.random.IntN(dividedKeys)})
	}
	batch := check.Batch{Records: l.records[from:], Sent: time.Now()}
	err := r.flow.send(ctx, batch.Records, func(r check.Record) []byte {
		return fmt.Appendf(nil, `{"k":%d,"id":%d,"group":%d}`, r.Key, r.ID, r.Key%copiedKeys)
	})
	l.tell(batch)
	return err
}

// change puts or deletes each of some keys of a table.
func (l *looking) change(ctx context.Context, js jetstream.JetStream, table int, keys []int) error {
	batch := check.Batch{Sent: time.Now()}
	var messages []*nats.Msg
	for _, key := range keys {
		// Most keys are never deleted, so that no miss of theirs can be excused.
		c := check.Change{Table: table, Key: key, Version: len(l.story.Batches), Deletes: key%8 == table && l.random.IntN(2) == 0}
		if msg := l.tables[table].message(c); msg != nil {
			batch.Changes, messages = append(batch.Changes, c), append(messages, msg)
		}
	}
	err := publish(ctx, js, messages)
	l.tell(batch)
	return err
}

func (l *looking) tell(batch check.Batch) {
	batch.Stored = time.Now()
	l.story.Batches = append(l.story.Batches, batch)
}

func (*looking) finish(context.Context, *rig) error { return nil }

func (l *looking) fed() int { return len(l.records) }

func (l *looking) settle(ctx context.Context, r *rig) error { return r.settle(ctx, l.fed()) }

func (l *looking) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), l.records, false)
	if err != nil {
		return verdict{}, err
	}
	output, err := r.readOutput(ctx)
	if err != nil {
		return verdict{}, err
	}
	found, examples := l.story.Compare(lookupWait, output)
	for _, rec := range stored {
		if rec.Copies != 1 {
			found.Misfed++
		}
	}
	return verdict{describe(output), found, examples}, nil
}
