package fleet

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// job is this member's part in one shard, or in the router.
type job struct {
	owned bool
	// These are nil unless its work is running, and stop also once that has been
	// asked to stop.
	cancel context.CancelFunc
	stop   chan struct{}
	// deadline cancels work that is slow to stop.
	deadline *time.Timer

	started   time.Time
	backoff   time.Duration
	notBefore time.Time
}

type ending struct {
	job int
	err error
}

// steer takes one step towards the plan, given a job's lease and its living holder.
func (f *Fleet) steer(ctx context.Context, n int, l lease, holder string, wanted bool) {
	j, mine := &f.jobs[n], holder == f.self.Session
	if wanted && holder == "" {
		mine = f.board.swap(ctx, n, l, f.self.Session) == nil
	}
	switch running := j.cancel != nil; {
	case running && !mine && holder != "":
		j.cancel()
	case running && !wanted:
		j.askToStop()
	case !running && mine && wanted && time.Now().After(j.notBefore):
		f.start(n)
	case !running && mine && !wanted && f.board.swap(ctx, n, l, "") == nil:
		mine = false
		f.nudge()
	}
	f.setOwned(n, mine)
}

func (f *Fleet) setOwned(n int, owned bool) {
	if f.jobs[n].owned == owned {
		return
	}
	f.jobs[n].owned = owned
	if !owned {
		f.logger(n).Info("lease given up")
	}
	if n < f.board.Spec.Shards && f.config.OnChange != nil {
		f.config.OnChange(n, owned)
	}
	if n == f.board.Spec.Shards && f.config.OnRouter != nil {
		f.config.OnRouter(owned)
	}
}

func (f *Fleet) start(n int) {
	work := f.config.Router
	if n < f.board.Spec.Shards {
		work = f.config.Shard(n)
	}
	ctx, cancel := context.WithCancel(context.Background())
	stop, j := make(chan struct{}), &f.jobs[n]
	j.cancel, j.stop, j.started = cancel, stop, time.Now()
	go func() { f.ended <- ending{n, work(ctx, stop)} }()
}

func (j *job) askToStop() {
	if j.stop != nil {
		close(j.stop)
		j.stop, j.deadline = nil, time.AfterFunc(handoverTime, j.cancel)
	}
}

// reap notes that a job's work has returned. If it keeps failing, it is started
// again less and less often.
func (f *Fleet) reap(e ending) {
	j := &f.jobs[e.job]
	j.cancel()
	if j.deadline != nil {
		j.deadline.Stop()
	}
	j.cancel, j.stop, j.deadline = nil, nil, nil
	if e.err == nil || errors.Is(e.err, context.Canceled) {
		return
	}
	if time.Since(j.started) > 10*time.Second {
		j.backoff = 0
	}
	j.notBefore, j.backoff = time.Now().Add(j.backoff), min(2*j.backoff+100*time.Millisecond, 2*time.Second)
	f.logger(e.job).Warn("work was interrupted, and starts again if the lease is still held", "error", e.err)
}

func (f *Fleet) logger(n int) *slog.Logger {
	if n == f.board.Spec.Shards {
		return f.config.Logger.With("job", "router")
	}
	return f.config.Logger.With("shard", n)
}

func (f *Fleet) working() bool {
	return slices.ContainsFunc(f.jobs, func(j job) bool { return j.cancel != nil })
}

func (f *Fleet) stopAll() {
	for n := range f.jobs {
		f.jobs[n].askToStop()
	}
}

func (f *Fleet) cancelAll() {
	for _, j := range f.jobs {
		if j.cancel != nil {
			j.cancel()
		}
	}
}

// abandon ends all work when the connection is closed for good.
func (f *Fleet) abandon() error {
	for f.cancelAll(); f.working(); {
		f.reap(<-f.ended)
	}
	return nats.ErrConnectionClosed
}
