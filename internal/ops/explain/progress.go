package explain

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/jetjoin/jetjoin/internal/term"
)

// progress shows how far a scan has come between two sequences. A bar that
// cannot be drawn is no reason to stop searching.
type progress struct {
	bar  *progressbar.ProgressBar // nil without a terminal, or for a short scan
	from uint64
}

func startProgress(w io.Writer, what string, from, to uint64) progress {
	const long = 20_000 // messages
	if !term.IsTerminal(w) || to < from+long {
		return progress{}
	}
	return progress{from: from, bar: progressbar.NewOptions64(int64(to-from),
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("searching the "+what),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

func (p progress) reach(seq uint64) {
	if p.bar != nil {
		_ = p.bar.Set64(int64(seq - p.from))
	}
}

func (p progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
