package term

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// Logger returns a logger that writes text to a terminal and JSON to anything else.
func Logger(w io.Writer) *slog.Logger {
	if IsTerminal(w) {
		return slog.New(slog.NewTextHandler(w, nil))
	}
	return slog.New(slog.NewJSONHandler(w, nil))
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Each warning is logged at most burst times in a period.
const (
	burst  = 5
	period = 30 * time.Second
)

// Throttle returns a logger that holds back a warning that keeps coming, and
// says on its next appearance how many were skipped. Warnings are told apart
// by their message, so that must be a constant.
func Throttle(logger *slog.Logger) *slog.Logger {
	return slog.New(throttle{logger.Handler(), &tallies{byMessage: map[string]tally{}}})
}

type throttle struct {
	slog.Handler
	*tallies
}

type tallies struct {
	mu        sync.Mutex
	byMessage map[string]tally
}

type tally struct {
	since time.Time
	count int
}

func (t throttle) Handle(ctx context.Context, record slog.Record) error {
	if record.Level == slog.LevelWarn {
		skipped, allowed := t.count(record.Message, record.Time)
		if !allowed {
			return nil
		}
		if skipped > 0 {
			record = record.Clone()
			record.AddAttrs(slog.Int("similar_skipped", skipped))
		}
	}
	return t.Handler.Handle(ctx, record)
}

func (t *tallies) count(message string, now time.Time) (skipped int, allowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.byMessage[message]
	if now.Sub(seen.since) >= period {
		skipped, seen = seen.count-burst, tally{since: now}
	}
	seen.count++
	t.byMessage[message] = seen
	return skipped, seen.count <= burst
}

func (t throttle) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttle{t.Handler.WithAttrs(attrs), t.tallies}
}

func (t throttle) WithGroup(name string) slog.Handler {
	return throttle{t.Handler.WithGroup(name), t.tallies}
}
