package commit

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// A commit costs the server much the same whatever its size, so commits that are not full draw on a budget, which
// is counted in steps. A trickle never uses the budget up, and each row goes at once. At higher rates the
// committer pauses between commits, and the rows gather meanwhile.
const (
	stepsPerSecond, stepsInBurst = 2000, 64
	// A commit counts for leastSteps to mostSteps, so the pause after it is at most 8 ms. A batch on a
	// replicated stream counts for the least.
	leastSteps, mostSteps = 4, 16
)

// invitationPatience is how long a commit waits for the part of an owner that has been invited to it.
const invitationPatience = time.Millisecond

// pacer spaces out commits that are not full. It belongs to the committer's goroutine.
type pacer struct {
	budget    *rate.Limiter
	notBefore time.Time
}

func newPacer() pacer { return pacer{budget: rate.NewLimiter(stepsPerSecond, stepsInBurst)} }

// charge notes a commit that begins now.
func (p *pacer) charge(steps int) {
	now := time.Now()
	p.notBefore = now.Add(p.budget.ReserveN(now, min(max(steps, leastSteps), mostSteps)).DelayFrom(now))
}

// pause waits until the next commit may begin.
func (p *pacer) pause(ctx context.Context) { sleep(ctx, time.Until(p.notBefore)) }

// turn is how far an owner is with a part that it has not submitted yet.
type turn int

const (
	unasked turn = iota
	asked
	invited
)

// Ready reports whether a part that is submitted now would go straight into a commit. If not, [Writer.Changed]
// receives when that is so. An owner that waits for this with a part that is not full loses no time, and makes one
// part for each commit.
func (w *Writer) Ready() bool {
	c := w.committer
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.open && w.turn == unasked {
		w.turn, c.asking = asked, append(c.asking, w)
	}
	return c.open || w.turn == invited
}

// invite opens the next commit, and tells the writers that have asked for it. It returns those writers.
func (c *Committer) invite() (writers []*Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	writers, c.asking, c.open = c.asking, nil, true
	for _, w := range writers {
		if w.turn == asked {
			w.turn = invited
			signal(w.changed)
		}
	}
	return writers
}

// awaitInvited waits a moment for the parts of invited writers.
func (c *Committer) awaitInvited(writers []*Writer) {
	if len(writers) == 0 {
		return
	}
	patience := time.NewTimer(invitationPatience)
	defer patience.Stop()
	for c.awaitsAny(writers) {
		select {
		case <-c.wake:
		case <-patience.C:
			return
		}
	}
}

func (c *Committer) awaitsAny(writers []*Writer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(writers, func(w *Writer) bool { return w.turn == invited })
}
