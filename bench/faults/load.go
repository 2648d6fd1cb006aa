//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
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

// load makes a round's input, for as long as more is asked for.
type load struct {
	rules  check.Join
	timed  bool
	random *rand.Rand

	// records are those given out so far. A record's ID is its place among them.
	records []check.Record
	key     int
	// held are the records yet to be given out, by the key at which they are due.
	held [lag][]check.Record
}

// next returns about n more records. One key in twenty lacks any given source.
func (l *load) next(n int) []check.Record {
	from := len(l.records)
	for len(l.records) < from+n {
		for source := range l.rules.Optional {
			copies := 1
			if l.random.IntN(20) == 0 {
				copies = 0
			} else if l.rules.Match != "one" && l.random.IntN(4) == 0 {
				copies = 2 + source
			}
			for range copies {
				at := epoch + time.Duration(l.key+l.random.IntN(2*spread)-spread)*keyStep
				due := &l.held[(l.key+l.random.IntN(lag))%lag]
				*due = append(*due, check.Record{Key: l.key, Source: source, Time: at})
			}
		}
		l.advance()
	}
	return l.records[from:]
}

// again returns a repeat of each of about n records that were given out before.
func (l *load) again(n int) []check.Record {
	const reach = 20_000 // records, which is further back than an outage
	from := len(l.records)
	for range min(n, from) {
		r := l.records[from-1-l.random.IntN(min(from, reach))]
		r.ID = len(l.records)
		l.records = append(l.records, r)
	}
	return l.records[from:]
}

// rest returns the records that are still held back.
func (l *load) rest() []check.Record {
	from := len(l.records)
	for range lag {
		l.advance()
	}
	return l.records[from:]
}

// closing returns the records to send after all others are stored. They move
// every shard's event time past the rest, and join at once themselves.
func (l *load) closing() []check.Record {
	if !l.timed {
		return nil
	}
	const keys = 200 // enough to reach every shard
	from := len(l.records)
	for i := range keys {
		for source := range l.rules.Optional {
			l.add(check.Record{Key: l.key + i, Source: source, Time: epoch + time.Duration(l.key)*keyStep + time.Hour})
		}
	}
	return l.records[from:]
}

func (l *load) advance() {
	due := &l.held[l.key%lag]
	for _, r := range *due {
		l.add(r)
	}
	*due = (*due)[:0]
	l.key++
}

func (l *load) add(r check.Record) {
	r.ID, r.Event = len(l.records), len(l.records)
	l.records = append(l.records, r)
}

// encode gives a record of about 100 bytes.
func encode(r check.Record) []byte {
	return fmt.Appendf(nil, `{"k":%d,"id":%d,"at":%d,"note":"the quick brown fox jumps over the lazy dog again"}`, r.Key, r.ID, r.Time.Milliseconds())
}

// encodeNamed gives the key also as text, which the second source writes in lower case.
func encodeNamed(r check.Record) []byte {
	return fmt.Appendf(nil, `{"k":%d,"id":%d,"event":%d,"name":"%c%[1]d"}`, r.Key, r.ID, r.Event, "Kk"[r.Source%2])
}
