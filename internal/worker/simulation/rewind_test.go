package simulation_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router"
)

func (s *userStream) After(_ context.Context, t time.Time) (shardlog.Entry, error) {
	found, err := request(s.p, func() (*shardlog.Entry, error) {
		if i := slices.IndexFunc(*s.stream, func(e shardlog.Entry) bool { return e.Stamp.After(t) }); i >= 0 {
			return s.next((*s.stream)[i].Seq)
		}
		return nil, natsx.ErrNotFound
	})
	if err != nil {
		return shardlog.Entry{}, err
	}
	return *found, nil
}

func (s *userStream) Count(context.Context, string) (uint64, error) { return 1, nil } // no bucket has history

func (s *userStream) Scan(_ context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		held, err := request(s.p, func() (*[]shardlog.Entry, error) { return new(slices.Clone(*s.stream)), nil })
		if err != nil {
			yield(nil, err)
			return
		}
		for _, e := range *held {
			if from <= e.Seq && e.Seq <= to && strings.HasPrefix(e.Subject, s.prefix) && !yield(&e, nil) {
				return
			}
		}
	}
}

// restorable is a [source] whose stream may lose its end.
type restorable struct {
	*userStream
	restores *int // guarded by the world's mutex
}

func (s restorable) Extent(context.Context) (source.Extent, error) {
	extent, err := request(s.p, func() (*source.Extent, error) {
		all := *s.stream
		bounds := natsx.Bounds{First: 1, Last: uint64(len(all)), FirstStamp: all[0].Stamp, Now: time.Now()}
		return &source.Extent{Bounds: bounds, LastStamp: all[len(all)-1].Stamp}, nil
	})
	if err != nil {
		return source.Extent{}, err
	}
	return *extent, nil
}

// Follow says when it resumes, as the store's does: at its start, and after each restore.
func (s restorable) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for last := -1; ctx.Err() == nil; {
			s.p.mu.Lock()
			e, _ := s.next(from)
			changed, restores := s.p.changed, *s.restores
			s.p.mu.Unlock()
			if e == nil {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if s.p.travel() {
				if restores != last && !yield(nil, natsx.ErrResumed) || !yield(e, nil) {
					return
				}
				from, last = e.Seq+1, restores
			}
		}
		yield(nil, ctx.Err())
	}
}

func (p *process) routeRestorable(restores *int) {
	config := router.Config{Spec: p.join, Output: p, MaxMessage: 2 << 10, Logger: slog.New(slog.DiscardHandler)}
	for _, input := range p.join.Sources {
		config.Origins = append(config.Origins, bucket.Origin{Stream: "OWN", Start: 1})
		config.Sources = append(config.Sources, restorable{&userStream{p, &p.userStream, input.From.Subject}, restores})
	}
	for n := range shards {
		config.Shards = append(config.Shards, &storage{p, p.shards[n], n})
	}
	p.persist(func() error { return router.Run(p.alive, p.stop, config) })
}

// TestRouterFailsAtEveryStepOfARewind kills, and then freezes, a router at each step in turn while
// its stream is restored twice, the first time under a message that it splits over several bundles.
// Every record that the stream has in the end must reach its shard once, and no other twice.
func TestRouterFailsAtEveryStepOfARewind(t *testing.T) {
	seed := pickSeed(t)
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		for kind, f := range map[string]fate{"crash": {crashAt: step}, "freeze": {freezeAt: step}} {
			passed = passed && simulateRouters(t, fmt.Sprint(kind, step), seed, func(s *story) {
				s.specs = parseSpecs(s.t, ownSubjects+"timeout: 20s\nretries: 0")
				var restores int
				start := func(f fate) *process {
					p := s.newProcess(s.specs[0], f, seed)
					s.processes = append(s.processes, p)
					s.running.Go(func() { p.routeRestorable(&restores) })
					return p
				}
				produce := func(sizes ...int) {
					for i, size := range sizes {
						records := make([]string, size)
						for n := range records {
							records[n] = s.record(s.random.IntN(12))
						}
						time.Sleep(time.Millisecond)
						s.publish(0, []string{"a", "b"}[i%2], records...)
					}
				}
				restore := func(keep int) {
					s.mu.Lock()
					defer s.mu.Unlock()
					s.userStream, restores = slices.Clone(s.userStream[:keep]), restores+1
					s.wake()
				}

				produce(1, 1, 1, 1, 60)
				p := start(f)
				time.Sleep(200 * time.Millisecond)
				restore(3)
				produce(1, 60, 1, 1, 1)
				time.Sleep(200 * time.Millisecond)
				restore(4 + int(seed%3))
				produce(1, 1)
				time.Sleep(300 * time.Millisecond)
				s.mu.Lock()
				reached = p.steps >= step
				s.mu.Unlock()

				start(fate{})
				produce(1, 1, 1, 1)
				time.Sleep(longFreeze + time.Second)
			})
		}
	}
}

func (s *story) judgeRewinds() {
	due, _ := s.dueTo(s.specs[0])
	for n, want := range due {
		got, _ := s.shards[n].copied() // a record may come after its time, by as long as a check is delayed
		sent := map[copied]bool{}
		for _, c := range got {
			if sent[c] {
				s.t.Errorf("shard %d was sent %s twice", n, c.data)
			}
			sent[c] = true
		}
		var lacking []string
		for _, c := range want {
			if !sent[c] {
				lacking = append(lacking, c.data)
			}
		}
		if len(lacking) > 0 {
			s.t.Errorf("shard %d was never sent %s", n, strings.Join(lacking, " "))
		}
	}
}

// simulateRouters is simulate for a story without owners, whose stream loses messages.
func simulateRouters(t *testing.T, name string, seed uint64, tell func(*story)) (passed bool) {
	return t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newStory(t, seed)
			tell(s)
			for _, p := range s.processes {
				p.crash()
			}
			s.running.Wait()
			s.judgeRewinds()
		})
	})
}
