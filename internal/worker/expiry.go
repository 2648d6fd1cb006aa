package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// expireOutput keeps the output stream trimmed to output.max_age until ctx ends.
func expireOutput(ctx context.Context, output output.Trimmer, logger *slog.Logger) {
	for {
		start := time.Now()
		pause, err := output.TrimIfDue(ctx)
		switch {
		case err == nil:
			pause = max(natsx.UntilPoll(pause), 10*time.Since(start)) // trimming must not take all of the server's time
		case ctx.Err() == nil && !natsx.IsTransient(err):
			logger.Warn("cannot apply output.max_age to the output stream", "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
