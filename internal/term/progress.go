package term

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// Progress shows how far some long work has come: as a bar on a terminal, and elsewhere
// as a line now and then. Short work shows nothing. It is safe for concurrent use.
type Progress struct {
	done atomic.Uint64
	// Finish ends the showing, and clears the bar.
	Finish func()
}

// StartProgress shows work of about total steps. What cannot be drawn is no reason to stop it.
func StartProgress(w io.Writer, what string, total uint64) *Progress {
	const full = 100
	period, end := 5*time.Second, func() {}
	show := func(percent uint64) { fmt.Fprintf(w, "%s: %d%%\n", what, percent) }
	if IsTerminal(w) {
		bar := progressbar.NewOptions(full, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(what))
		period, show, end = 200*time.Millisecond, func(percent uint64) { _ = bar.Set(int(percent)) }, func() { _ = bar.Clear() }
	}
	p, stop := &Progress{}, make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		defer end()
		for {
			select {
			case <-time.After(period):
				show(min(p.done.Load()*full/max(total, 1), full-1))
			case <-stop:
				return
			}
		}
	})
	p.Finish = func() {
		close(stop)
		showing.Wait()
	}
	return p
}

// Step counts one step as done.
func (p *Progress) Step() { p.done.Add(1) }

// Reach says that a number of steps are done in all.
func (p *Progress) Reach(steps uint64) { p.done.Store(steps) }
