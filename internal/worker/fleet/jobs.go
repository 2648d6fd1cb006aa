package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Job is work that one member at a time should do.
type Job struct {
	// Name is the name of the job's lease.
	Name   string
	Work   Work
	Logger *slog.Logger
	// OnChange, if set, is told when the job is taken or given up.
	OnChange func(held bool)
	// Stuck, if set, returns why running work stands still, for the member to announce.
	Stuck func() string
}

// Work does a job until stop is closed, after which it may tidy up, or until ctx ends. If Work
// returns sooner, it is started again. If it keeps failing, or returns a [*version.NewerError], the
// member declines the job: it leaves the job to the other members for a while.
type Work func(ctx context.Context, stop <-chan struct{}) error

const (
	// handoverTime is how long work may take to stop before it is cut off. It leaves a
	// member the time to depart within 20 s.
	handoverTime = 18 * time.Second
	// A declined job is tried again after idleDecline if no other member holds it, and otherwise
	// after heldDecline.
	idleDecline, heldDecline = 5 * time.Second, 10 * time.Minute
	// Work is declined at this many failures in a row. Work that has run for
	// healthyTime is no longer announced as troubled, and after twice that its failures are forgotten.
	mostFailures, healthyTime = 6, 5 * time.Second
)

// runner is this member's part in one job.
type runner struct {
	Job
	held atomic.Bool
	// cancel and stop are nil unless the job's work is running. stop is also nil once the work has
	// been asked to stop.
	cancel context.CancelFunc
	stop   chan struct{}
	// deadline cancels work that is slow to stop.
	deadline *time.Timer

	started   time.Time
	backoff   time.Duration
	notBefore time.Time
	failures  int
	trouble   string    // why it has been declined, until the work has run for healthyTime
	declined  time.Time // zero if it is not
}

type ending struct {
	runner *runner
	err    error
}

func (r *runner) running() bool { return r.cancel != nil }

// whyTroubled says why the job is stuck or was declined. It returns "" for a job that goes well, or
// that this member has no part in.
func (r *runner) whyTroubled() string {
	if r.running() && r.Stuck != nil {
		return cmp.Or(r.Stuck(), r.trouble)
	}
	return r.trouble
}

func (r *runner) setHeld(held bool) {
	if r.held.Swap(held) == held {
		return
	}
	if !held {
		r.Logger.Info("lease given up")
	}
	if r.OnChange != nil {
		r.OnChange(held)
	}
}

func (r *runner) start(ended chan<- ending) {
	ctx, cancel := context.WithCancel(context.Background())
	stop := make(chan struct{})
	r.cancel, r.stop, r.started = cancel, stop, time.Now()
	go func() { ended <- ending{r, r.Work(ctx, stop)} }()
}

func (r *runner) askToStop() {
	if r.stop != nil {
		close(r.stop)
		r.stop, r.deadline = nil, time.AfterFunc(handoverTime, r.cancel)
	}
}

func (r *runner) cancelWork() {
	if r.running() {
		r.cancel()
	}
}

// noteEnded notes that the work has returned. If it keeps failing, it is started again
// less and less often.
func (r *runner) noteEnded(err error) {
	r.cancel()
	if r.deadline != nil {
		r.deadline.Stop()
	}
	r.cancel, r.stop, r.deadline = nil, nil, nil
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	if time.Since(r.started) > 2*healthyTime {
		r.backoff, r.failures = 0, 0
	}
	// Outages, full storage and conflicts do not count as failures, since another member would do
	// no better.
	if !natsx.IsTransient(err) && !errors.Is(err, natsx.ErrFull) && !errors.Is(err, natsx.ErrConflict) || errors.Is(err, nats.ErrPermissionViolation) {
		r.failures++
	}
	if version.IsNewer(err) || r.failures >= mostFailures {
		r.trouble, r.declined = err.Error(), time.Now()
		r.Logger.Warn("leaving the job to the other workers for now", "error", err)
		return
	}
	r.notBefore, r.backoff = time.Now().Add(r.backoff), min(2*r.backoff+100*time.Millisecond, 2*time.Second)
	r.Logger.Warn("work was interrupted, and starts again if the lease is still held", "error", err)
}

// reconsider makes a declined job eligible again once enough time has passed, and clears trouble
// that is over.
func (r *runner) reconsider(heldByAnother bool) {
	if since := time.Since(r.declined); since > heldDecline || since > idleDecline && !heldByAnother {
		r.declined = time.Time{}
	}
	if r.running() && time.Since(r.started) > healthyTime || heldByAnother && r.declined.IsZero() {
		r.trouble = ""
	}
}
