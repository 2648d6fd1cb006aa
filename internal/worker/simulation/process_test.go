package simulation_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// longFreeze is long enough for a successor's whole life.
const longFreeze = 6 * time.Second

// fate is what is to go wrong for a process.
type fate struct {
	// It dies or freezes at these steps, counted from 1. There is a step before
	// and after each thing that it asks of JetStream.
	crashAt, freezeAt int
	// crashAtObjectStep is crashAt that counts only the steps that store, fetch or delete a file or a snapshot.
	crashAtObjectStep int
	// mishaps is the chance of each kind, for each request, delivery and answer.
	mishaps float64
	// tears is the chance that the storage fills in the middle of a batch.
	tears float64
	// diesAhead has it die as soon as it has stored a row or a dead letter ahead of its mark.
	diesAhead bool
}

// process is a worker that owns every shard and the router, whoever else does.
type process struct {
	*world
	fate
	join      *spec.Spec
	resources *spill.Resources

	alive context.Context
	crash context.CancelFunc
	stop  chan struct{}

	// Guarded by the world's mutex.
	random             *rand.Rand
	steps, objectSteps int
	thaw               time.Time
}

func (w *world) newProcess(join *spec.Spec, f fate, seed uint64) *process {
	p := &process{world: w, fate: f, join: join, stop: make(chan struct{}), random: rand.New(rand.NewPCG(seed, 0))}
	p.resources = spill.NewResources(spill.Limits{Memory: w.memory})
	p.alive, p.crash = context.WithCancel(context.Background())
	return p
}

// start has the process work until it crashes or has handed over.
func (p *process) start() *process {
	committer := p.newCommitter(p)
	var owners sync.WaitGroup
	for n := range shards {
		owners.Go(func() { p.own(n, committer) })
	}
	if p.join.Routed() {
		owners.Go(p.route)
	}
	p.running.Go(func() { committer.Run(p.alive) })
	p.running.Go(func() {
		owners.Wait()
		p.crash()
	})
	return p
}

func (p *process) own(n int, committer *commit.Committer) {
	config := shard.Config{
		Shard: p.shard(n), Committer: committer, MaxMessage: 1 << 20, Logger: slog.New(slog.DiscardHandler),
		OnTimeout: func(t shard.Timeout) {
			p.mu.Lock()
			defer p.mu.Unlock()
			s := p.shards[n]
			s.callbacks = append(s.callbacks, callback{s.mark.Position, timeout{t.Records[0].Position, t.Last}})
		},
	}
	p.persist(func() error { return shard.Own(p.alive, p.stop, config) })
}

// persist starts failed work again, as the fleet does.
func (p *process) persist(work func() error) {
	for work() != nil && p.sleep(300*time.Millisecond) {
		select {
		case <-p.stop:
			return
		default:
		}
	}
}

func (p *process) shard(n int) shard.Shard {
	return shard.Shard{Spec: p.join, Number: n, Storage: &storage{p, p.shards[n], n}, Resources: p.resources}
}

// handOver returns once the process has ended.
func (p *process) handOver() {
	close(p.stop)
	<-p.alive.Done()
}

// freeze holds up the process's requests, and the replies to them.
func (p *process) freeze(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.thaw = time.Now().Add(d)
}

// sleep reports whether the process is still alive after d.
func (p *process) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-p.alive.Done():
	}
	return p.alive.Err() == nil
}

// step reports whether the process survives it. It needs the mutex held.
func (p *process) step() bool {
	switch p.steps++; p.steps {
	case p.crashAt:
		p.crash()
	case p.freezeAt:
		p.thaw = time.Now().Add(longFreeze)
	}
	return p.alive.Err() == nil
}

// unlucky needs the mutex held.
func (p *process) unlucky() bool { return p.random.Float64() < p.mishaps }

// travel takes a request or a reply across the network.
func (p *process) travel() (arrived bool) {
	p.mu.Lock()
	lost := !p.step() || p.unlucky()
	delay := max(time.Until(p.thaw), 0) + time.Duration(p.random.Int64N(int64(3*time.Millisecond)))
	if p.unlucky() {
		delay += time.Duration(p.random.Int64N(int64(longFreeze)))
	}
	p.mu.Unlock()
	return p.sleep(delay) && !lost
}

// request has the world serve a request, unless that is lost or comes late. The
// reply may be lost too.
func request[Reply comparable](p *process, serve func() (Reply, error)) (none Reply, _ error) {
	const patience = time.Second
	locked := func() (Reply, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return serve()
	}
	p.mu.Lock()
	late, by := p.unlucky(), time.Duration(p.random.Int64N(int64(4*patience)))
	p.mu.Unlock()
	switch {
	case !p.travel():
	case late:
		p.running.Go(func() {
			time.Sleep(by)
			_, _ = locked() // nobody is listening any more
		})
	default:
		if reply, err := locked(); p.travel() {
			return reply, err
		}
	}
	if !p.sleep(patience) {
		return none, context.Canceled
	}
	return none, context.DeadlineExceeded
}

// order is a request whose reply says only that it was done.
func order(p *process, do func()) error {
	_, err := request(p, func() (struct{}, error) {
		do()
		return struct{}{}, nil
	})
	return err
}

func (p *process) Commit(_ context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	return request(p, func() (uint64, error) {
		room := len(messages) + len(claims)
		if p.random.Float64() < p.tears {
			room = p.random.IntN(room)
		}
		return p.commit(messages, claims, room)
	})
}

func (p *process) CountTorn(_ context.Context, shard int, torn *mark.Torn) error {
	asked := *torn
	counted, err := request(p, func() (*mark.Torn, error) { return p.shards[shard].countTorn(&asked), nil })
	if err == nil {
		*torn = *counted
	}
	return err
}

func (p *process) Abandon(context.Context, int, string) error { return nil } // the world has no slots

func (p *process) Mark(_ context.Context, shard int) (*mark.Mark, uint64, error) {
	type stored struct {
		mark *mark.Mark
		seq  uint64
	}
	found, err := request(p, func() (stored, error) {
		if s := p.shards[shard]; s.markSeq > 0 {
			return stored{s.mark.Clone(), s.markSeq}, nil
		}
		return stored{}, natsx.ErrNotFound
	})
	return found.mark, found.seq, err
}
