// Package backlog watches whether the jobs of one worker keep up with their input.
//
// It looks from the outside, at what is stored, so it also sees work that hangs.
package backlog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

const (
	// Samples is how many samples in a row a job must be behind in to count as growing.
	// One more sample comes before them, for the first to be compared with.
	Samples = 7
	period  = roster.GrowthSpan / (Samples - 1)
)

// Progress is how far a stream has been read.
type Progress struct{ Read, End uint64 }

func (p Progress) unread() uint64 { return p.End - min(p.Read, p.End) }

// Gauge measures one stream of a job. It may stop short once it has seen that Read has
// reached goal.
type Gauge struct {
	Job     string
	Measure func(ctx context.Context, goal uint64) (Progress, error)
}

// Watch follows some gauges.
type Watch struct {
	gauges []Gauge
	trends []trend

	mu      sync.Mutex
	growing []string
}

// NewWatch returns a watch that has measured nothing.
func NewWatch(gauges []Gauge) *Watch {
	return &Watch{gauges: gauges, trends: make([]trend, len(gauges))}
}

// Run samples the jobs that are held until ctx ends.
func (w *Watch) Run(ctx context.Context, holds func(job string) bool) {
	for {
		select {
		case <-time.After(time.Until(natsx.NextPoll(time.Now().Add(period/2), period))): // a short gap would count a burst
			w.Sample(ctx, holds)
		case <-ctx.Done():
			return
		}
	}
}

// Sample measures each job that is held. What cannot be measured starts afresh.
func (w *Watch) Sample(ctx context.Context, holds func(job string) bool) {
	growing := map[string]bool{}
	for i, gauge := range w.gauges {
		t := &w.trends[i]
		if !holds(gauge.Job) {
			*t = trend{}
		} else if now, err := gauge.Measure(ctx, t.end); err != nil {
			*t = trend{}
		} else if t.add(now); t.grows() {
			growing[gauge.Job] = true
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.growing = slices.Sorted(maps.Keys(growing))
}

// Growing returns the jobs whose backlog has not shrunk over the last [roster.GrowthSpan].
func (w *Watch) Growing() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.growing
}

// trend is the recent past of one stream. A reader is behind when it has not come to
// where the stream ended a sample ago, so no burst counts, whatever the rate.
type trend struct {
	end    uint64
	unread []uint64 // at the last samples in a row at which it was behind
}

func (t *trend) add(now Progress) {
	if now.Read >= t.end {
		t.unread = nil
	} else if t.unread = append(t.unread, now.unread()); len(t.unread) > Samples {
		t.unread = t.unread[1:]
	}
	t.end = now.End
}

// grows looks at the middle too, so that a bulk load that is being worked off does not count.
func (t *trend) grows() bool {
	return len(t.unread) == Samples && t.unread[0] <= t.unread[Samples/2] && t.unread[Samples/2] <= t.unread[Samples-1]
}
