package simulation_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router"
)

// Both sources are in the user's one stream, among messages of another subject.
const ownSubjects = "sources: {a: {from: own.a}, b: {from: own.b}}\n"

func (p *process) route() {
	config := router.Config{Spec: p.join, Output: p, Joins: firstJoin{p}, MaxMessage: 8 << 10, Logger: slog.New(slog.DiscardHandler)}
	for _, input := range spec.Inputs(p.join) {
		config.Origins = append(config.Origins, bucket.Origin{Stream: "OWN", Start: 1, Last: p.origins[input.Name]})
		if input.Name == "bucket" {
			config.Sources = append(config.Sources, &bucketSource{&userStream{p, &p.bucket.entries, names.BucketSubject("B", "")}})
		} else {
			config.Sources = append(config.Sources, &userStream{p, &p.userStream, input.From.Subject})
		}
	}
	for n := range shards {
		config.Shards = append(config.Shards, &storage{p, p.shards[n], n})
	}
	p.persist(func() error { return router.Run(p.alive, p.stop, config) })
}

// produce needs the mutex held.
func (w *world) produce(e shardlog.Entry) {
	e.Seq, e.Stamp = uint64(len(w.userStream)+1), time.Now()
	w.userStream = append(w.userStream, e)
	w.wake()
}

// userStream is a process's [reader.Source].
type userStream struct {
	p      *process
	stream *[]shardlog.Entry
	prefix string // of its subjects
}

func (s *userStream) Extent(context.Context) (source.Extent, error) {
	bounds, err := request(s.p, func() (natsx.Bounds, error) {
		bounds := natsx.Bounds{First: 1, Last: uint64(len(s.p.userStream)), Now: time.Now()}
		if len(s.p.userStream) > 0 {
			bounds.FirstStamp = s.p.userStream[0].Stamp
		}
		return bounds, nil
	})
	return source.Extent{Bounds: bounds}, err
}

func (s *userStream) Holes(context.Context) ([]uint64, error) { return nil, nil } // nothing is deleted

func (s *userStream) Stamp(_ context.Context, seq uint64) (time.Time, error) {
	return request(s.p, func() (time.Time, error) { return s.p.userStream[seq-1].Stamp, nil })
}

// next needs the mutex held.
func (s *userStream) next(seq uint64) (*shardlog.Entry, error) {
	from, _ := slices.BinarySearchFunc(*s.stream, seq, func(e shardlog.Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
	for _, e := range (*s.stream)[from:] {
		if strings.HasPrefix(e.Subject, s.prefix) {
			return &e, nil
		}
	}
	return nil, natsx.ErrNotFound
}

func (s *userStream) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	found, err := request(s.p, func() (*shardlog.Entry, error) { return s.next(seq) })
	if err != nil {
		return shardlog.Entry{}, err
	}
	return *found, nil
}

// Follow leaves nothing out, as the store's does not, but may be slow.
func (s *userStream) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for ctx.Err() == nil {
			s.p.mu.Lock()
			e, _ := s.next(from)
			changed := s.p.changed
			s.p.mu.Unlock()
			if e == nil {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if s.p.travel() {
				if from = e.Seq + 1; !yield(e, nil) {
					return
				}
			}
		}
		yield(nil, ctx.Err())
	}
}

func (s *userStream) Trim(context.Context, uint64, time.Time) error { return nil } // the stream is the user's

func (p *process) End(context.Context) (uint64, error) {
	return request(p, func() (uint64, error) { return p.outSeq, nil })
}

func (p *process) IsRead(context.Context) bool { return p.read }

func (s *storage) IsRead(ctx context.Context) bool { return s.p.IsRead(ctx) }

func (p *process) NextMark(_ context.Context, seq uint64) (output.Marked, error) {
	return request(p, func() (first output.Marked, _ error) {
		for n, s := range p.shards {
			if s.markSeq >= seq && (first.Mark == nil || s.markSeq < first.Seq) {
				first = output.Marked{Seq: s.markSeq, Shard: n, Mark: s.mark.Clone()}
			}
		}
		if first.Mark == nil {
			return first, natsx.ErrNotFound
		}
		return first, nil
	})
}

// lastBundle needs the mutex held.
func (s *storage) lastBundle(kind shardlog.Kind) *shardlog.Entry {
	for _, e := range slices.Backward(s.shard.from(1)) {
		if e.Subject == kind.Subject(joinName, s.number) {
			return &e
		}
	}
	return &shardlog.Entry{}
}

func (s *storage) LastBundle(_ context.Context, kind shardlog.Kind) (shardlog.Label, uint64, error) {
	last, err := request(s.p, func() (*shardlog.Entry, error) { return s.lastBundle(kind), nil })
	if err != nil || last.Seq == 0 {
		return shardlog.Label{}, 0, err
	}
	label, _, err := shardlog.ReadLabel(last.Data)
	return label, last.Seq, err
}

func (s *storage) NextBundle(_ context.Context, kind shardlog.Kind, seq uint64) (shardlog.Entry, error) {
	found, err := request(s.p, func() (*shardlog.Entry, error) {
		for _, e := range s.shard.from(seq) {
			if kind.Of(&e) {
				return &e, nil
			}
		}
		return nil, natsx.ErrNotFound
	})
	if err != nil {
		return shardlog.Entry{}, err
	}
	return *found, nil
}

func (s *storage) AppendBundle(_ context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	e := shardlog.Entry{Subject: kind.Subject(joinName, s.number), Data: bytes.Clone(bundle)}
	return request(s.p, func() (uint64, error) {
		if s.lastBundle(kind).Seq != previous {
			return 0, natsx.ErrConflict
		}
		// Where things go wrong, the logs take turns at being full for a while.
		if turn := time.Now().Unix() / 3 % (2 * shards); s.p.mishaps > 0 && turn == int64(s.number) {
			return 0, natsx.ErrFull
		}
		return s.p.append(s.number, e), nil
	})
}

// routed reports whether every shard's last bundle is past the user's records. It
// needs the mutex held.
func (w *world) routed(join *spec.Spec) bool {
	want, _ := w.dueTo(join)
	for n, s := range w.shards {
		if got, _ := s.copied(); len(got) < len(want[n]) {
			return false
		}
	}
	return true
}

// copied is a record as the router must pass it on.
type copied struct {
	source, data string
	stored       int64
}

// dueTo returns the records of the user's stream by shard, in order, and how many it filters.
func (w *world) dueTo(join *spec.Spec) (due [shards][]copied, filtered uint64) {
	reader, _ := record.NewReader(join) // it has been parsed
	for _, e := range w.userStream {
		if name, _ := strings.CutPrefix(e.Subject, "own."); spec.InputIndex(join, name) >= 0 {
			var unpacker shardlog.Unpacker
			if e.Header["KV-Operation"] != nil {
				filtered++
				continue
			}
			for rec := range unpacker.Records(&e, name) {
				n := reader.Read(rec).Shard
				due[n] = append(due[n], copied{name, string(rec.Data), e.Stamp.UnixNano()})
			}
		}
	}
	return due, filtered
}

// copied returns the records in a routed log, and an error if one of them comes
// after a time that it was stored before: that is how a timeout comes to be false.
func (s *shardState) copied() (records []copied, err error) {
	var clock time.Time
	decoder := shardlog.Decoder{Driven: true}
	for _, e := range s.log {
		_ = decoder.Decode(&e, func(event *shardlog.Event) { // none is from a newer release
			if rec := event.Record; rec != nil && rec.Source != "bucket" && rec.Source != chainedSource {
				if records = append(records, copied{rec.Source, string(rec.Data), rec.Stored.UnixNano()}); rec.Stored.Before(clock) {
					err = fmt.Errorf("%s was stored %s before the log's time", rec.Data, clock.Sub(rec.Stored))
				}
			} else if event.Time.After(clock) {
				clock = event.Time
			}
		})
	}
	return records, err
}

// judgeRouter holds each log against the user's stream.
func (w *world) judgeRouter(join *spec.Spec) {
	bySource := func(a, b copied) int { return strings.Compare(a.source, b.source) }
	due, filtered := w.dueTo(join)
	var counted uint64
	for _, s := range w.shards {
		for _, source := range s.mark.Counts.Sources {
			counted += source.Filtered
		}
	}
	if counted != filtered {
		w.t.Errorf("%d messages are counted as filtered, want %d", counted, filtered)
	}
	for n, want := range due {
		got, err := w.shards[n].copied()
		slices.SortStableFunc(got, bySource)
		if slices.SortStableFunc(want, bySource); err != nil || !slices.Equal(got, want) {
			w.t.Errorf("shard %d was sent %d records, want each of %d once and in order (error: %v)", n, len(got), len(want), err)
		}
	}
}

// TestRouterFailsAtEveryStep kills, and then freezes, a router at each step in turn,
// of a life in which it splits a message over several bundles of each shard.
func TestRouterFailsAtEveryStep(t *testing.T) {
	seed := pickSeed(t)
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		for kind, f := range map[string]fate{"crash": {crashAt: step}, "freeze": {freezeAt: step}} {
			passed = passed && simulate(t, fmt.Sprint(kind, step), seed, func(s *story) {
				s.specs = parseSpecs(s.t, ownSubjects+"timeout: 20s\nretries: 0")
				s.trickle(3, time.Second)
				for _, name := range []string{"a", "b"} {
					var records []string
					for key := range 400 {
						records = append(records, s.record(100+key))
					}
					s.publish(0, name, records...)
				}
				s.mu.Lock()
				s.produce(shardlog.Entry{Subject: "own.a", Header: map[string][]string{"KV-Operation": {"DEL"}}})
				s.mu.Unlock()
				p := s.newProcess(s.specs[0], f, seed)
				s.processes = append(s.processes, p)
				s.running.Go(p.route)
				s.trickle(3, time.Second)
				s.mu.Lock()
				reached = p.steps >= step
				s.mu.Unlock()
				s.hire(0, fate{})
				s.trickle(3, 2*longFreeze)
			})
		}
	}
}
