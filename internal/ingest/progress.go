package ingest

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/jetjoin/jetjoin/internal/term"
)

// unknown is the size of a pipe.
const unknown = -1

// progress shows a bar of the bytes that one step has read, if the output is a terminal. It ignores
// the bar's errors, such as a file that has grown past its first size, since they are no reason to
// stop reading.
type progress struct {
	to io.Writer

	mu      sync.Mutex
	bar     *progressbar.ProgressBar // nil when none is shown
	pending int                      // bytes that the bar has not been told of
}

// start shows a bar for a step that is large enough to be waited for.
func (p *progress) start(step string, total int64) {
	if total >= 1<<20 {
		p.show(step, total)
	}
}

// show shows a bar, whatever the step's size. total may be unknown.
func (p *progress) show(step string, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if term.IsTerminal(p.to) {
		p.pending, p.bar = 0, progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.to), progressbar.OptionSetDescription(step), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	}
}

func (p *progress) add(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending += bytes; p.bar != nil && p.pending >= 64<<10 {
		_ = p.bar.Add(p.pending)
		p.pending = 0
	}
}

// Write counts bytes that have been read.
func (p *progress) Write(read []byte) (int, error) {
	p.add(len(read))
	return len(read), nil
}

// println writes a line where the bar was.
func (p *progress) println(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	fmt.Fprintln(p.to, line)
}

func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}

// unread returns how many bytes are left in some files and a sorter, or unknown.
func unread(files []*file, s *sorter) (total int64) {
	if s != nil {
		total = s.bytes.Load()
	}
	for _, f := range files {
		if f.regular {
			total += max(f.unread, 0)
		} else if !f.sorted {
			return unknown
		}
	}
	return total
}
