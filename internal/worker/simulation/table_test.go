package simulation_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// The table feed is divided, and bucket is copied to every shard.
const withTables = ownSubjects + `timeout: 20s
retries: 0
tables:
  feed: {from: own.feed, key: k, by: k, optional: true, wait: 1s}
  bucket: {bucket: B, by: 'a:id', optional: true, wait: 1s, fields: [rev]}
`

// userBucket is a KV bucket without history. Its methods need the world's mutex held.
type userBucket struct {
	entries []shardlog.Entry
	last    uint64
}

func (b *userBucket) put(key int) {
	b.purge(key)
	b.entries = append(b.entries, shardlog.Entry{
		Seq: b.last, Stamp: time.Now(), Subject: names.BucketSubject("B", fmt.Sprint(key)),
		Data: fmt.Appendf(nil, `{"rev":"%06d","padding":%q}`, b.last, strings.Repeat("x", 400)),
	})
}

// purge is a delete whose marker is gone at once.
func (b *userBucket) purge(key int) {
	b.last++
	b.entries = slices.DeleteFunc(b.entries, func(e shardlog.Entry) bool { return e.Subject == names.BucketSubject("B", fmt.Sprint(key)) })
}

// bucketSource is a process's [reader.Source] for the bucket.
type bucketSource struct{ *userStream }

func (s *bucketSource) Extent(context.Context) (source.Extent, error) {
	extent, err := request(s.p, func() (*source.Extent, error) {
		b := &s.p.bucket
		bounds := natsx.Bounds{First: b.entries[0].Seq, FirstStamp: b.entries[0].Stamp, Last: b.last, Now: time.Now()}
		return &source.Extent{Bounds: bounds, Holes: b.last + 1 - bounds.First - uint64(len(b.entries)), Exclusive: true, History: 1}, nil
	})
	if err != nil {
		return source.Extent{}, err
	}
	return *extent, nil
}

// judgeBucket plays each log to a plain map. Every record must find the keys up to
// lasting there, and in the end it must be the bucket.
func (w *world) judgeBucket(lasting int) {
	want := map[string]string{}
	for _, e := range w.bucket.entries {
		want[e.Subject] = string(e.Data)
	}
	for n, s := range w.shards {
		held, last, decoder := map[string]string{}, "", shardlog.Decoder{Driven: true}
		for _, e := range s.log {
			_ = decoder.Decode(&e, func(event *shardlog.Event) { // none is from a newer release
				switch rec := event.Record; {
				case event.Kind == shardlog.Cleared:
					held, last = map[string]string{}, ""
				case rec == nil || rec.Source == "feed":
				case rec.Source == "bucket":
					if string(rec.Data) <= last {
						w.t.Errorf("shard %d got %.16s after %.16s", n, rec.Data, last)
					}
					held[rec.Subject], last = string(rec.Data), string(rec.Data)
				case len(held) < lasting:
					w.t.Errorf("shard %d got %s while it had %d entries of the bucket", n, rec.Data, len(held))
				}
			})
		}
		if !maps.Equal(held, want) {
			w.t.Errorf("shard %d ends with %d entries that differ from the bucket's %d", n, len(held), len(want))
		}
	}
}

// judgeLoad makes sure that no change which the feed had at first comes after a record.
func (w *world) judgeLoad(created time.Time) {
	for n, s := range w.shards {
		got, _ := s.copied() // judgeRouter has the error
		first := slices.IndexFunc(got, func(c copied) bool { return c.source != "feed" })
		if slices.ContainsFunc(got[max(first, 0):], func(c copied) bool { return c.source == "feed" && c.stored < created.UnixNano() }) {
			w.t.Errorf("shard %d got a record before the feed was loaded", n)
		}
	}
}

// TestCrashAtEveryStepOfALoad kills a worker, and so its router and owners, at each step
// in turn while it loads two tables of several bundles each, and while it loads the bucket again.
func TestCrashAtEveryStepOfALoad(t *testing.T) {
	const keys = 24
	seed := pickSeed(t)
	for _, again := range []bool{false, true} {
		for step, reached, passed := 1, true, true; reached && passed; step++ {
			passed = simulate(t, fmt.Sprint(again, step), seed, func(s *story) {
				change := func(do func(key int), keys ...int) {
					s.mu.Lock()
					defer s.mu.Unlock()
					for _, key := range keys {
						do(key)
					}
					s.wake()
				}
				pairs := func() {
					s.publish(0, "a", s.record(1), s.record(2), s.record(3), s.record(5))
					s.publish(0, "b", s.record(1), s.record(2), s.record(3), s.record(5))
					time.Sleep(time.Second)
				}
				s.specs = parseSpecs(s.t, withTables)
				pairs() // older than all that the tables hold
				for key := range keys + 1 {
					change(s.bucket.put, key)
				}
				s.publish(0, "feed", s.record(1), s.record(2), s.record(3))
				s.publish(0, "feed", s.record(4))
				time.Sleep(time.Second)
				created := time.Now()
				s.origins = map[string]uint64{"feed": uint64(len(s.userStream)), "bucket": s.bucket.last}
				change(s.bucket.put, 0, 7) // whose first values are now lost to the load
				if again {
					first := s.hire(0, fate{})
					time.Sleep(time.Second)
					first.handOver()
					change(s.bucket.purge, keys)
					change(s.bucket.put, 3)
					pairs()
				}

				p := s.hire(0, fate{crashAt: step})
				time.Sleep(150 * time.Millisecond)
				s.mu.Lock()
				reached = p.steps >= step
				s.mu.Unlock()
				p.crash()
				change(s.bucket.put, 5, 5, 20)
				s.publish(0, "feed", s.record(1))
				pairs()
				s.alsoJudge = func() {
					s.judgeBucket(keys)
					s.judgeLoad(created)
				}
			})
		}
	}
}
