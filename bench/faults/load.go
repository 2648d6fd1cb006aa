//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// Event times are out of order by at most two spreads, a lag and a batch, which
// must stay under lateness: then no record is late, whatever a retry reorders.
const (
	epoch     = 1_600_000_000 * time.Second
	keyStep   = time.Millisecond // of event time, from one key to the next
	spread    = 1200             // steps between a record's time and its key's
	lag       = 1000             // keys by which a record is held back, so that its partners wait
	mostBatch = 2000
)

// load is a round's input. A record's ID is its place in it.
type load struct {
	records []check.Record
	// The records from body on are sent after all others are stored. They move
	// every shard's event time past the rest, and join at once themselves.
	body int
}

// newLoad makes about n records. One key in twenty lacks any given source.
func newLoad(m mode, n int, random *rand.Rand) load {
	type placed struct {
		check.Record
		place int
	}
	var all []placed
	key := 0
	for ; len(all) < n; key++ {
		for source := range m.rules.Optional {
			copies := 1
			if random.IntN(20) == 0 {
				copies = 0
			} else if m.rules.Match != "one" && random.IntN(4) == 0 {
				copies = 2 + source
			}
			for range copies {
				at := epoch + time.Duration(key+random.IntN(2*spread)-spread)*keyStep
				all = append(all, placed{check.Record{Key: key, Source: source, Time: at}, key + random.IntN(lag)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.place, b.place) })

	l := load{body: len(all)}
	for _, p := range all {
		l.add(p.Record)
	}
	if m.timed {
		const closingKeys = 200 // enough to reach every shard
		for i := range closingKeys {
			for source := range m.rules.Optional {
				l.add(check.Record{Key: key + i, Source: source, Time: epoch + time.Duration(key)*keyStep + time.Hour})
			}
		}
	}
	return l
}

func (l *load) add(r check.Record) {
	r.ID = len(l.records)
	l.records = append(l.records, r)
}

// send publishes records evenly over a time, and catches up after an outage.
func send(ctx context.Context, feeder *feed.Feeder, records []check.Record, over time.Duration) error {
	const pace = 10 * time.Millisecond
	start := time.Now()
	for sent := 0; sent < len(records); {
		due := len(records)
		if elapsed := time.Since(start); elapsed < over {
			sleep(ctx, pace)
			due = int(float64(due) * elapsed.Seconds() / over.Seconds())
		}
		var batch []feed.Record
		for _, r := range records[sent:min(due, sent+mostBatch)] {
			batch = append(batch, feed.Record{Source: sources[r.Source], Data: encode(r)})
		}
		if err := feeder.Publish(ctx, batch...); err != nil {
			return fmt.Errorf("feeding: %w", err)
		}
		sent += len(batch)
	}
	return nil
}

// encode gives a record of about 100 bytes.
func encode(r check.Record) []byte {
	return fmt.Appendf(nil, `{"k":%d,"id":%d,"at":%d,"note":"the quick brown fox jumps over the lazy dog again"}`, r.Key, r.ID, r.Time.Milliseconds())
}
