package natsx

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Await calls try twice a second for as long as it fails with a transient error, and logs
// each such error. That waits out elections and lost connections.
func Await[T any](ctx context.Context, logger *slog.Logger, try func() (T, error)) (T, error) {
	var last error
	result, err := backoff.Retry(ctx, func() (result T, _ error) {
		if result, last = try(); !IsTransient(last) {
			return result, backoff.Permanent(last)
		}
		logger.Warn("waiting for JetStream", "error", last)
		return result, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0))
	if IsTransient(last) { // so ctx has ended
		err = fmt.Errorf("%w while waiting for JetStream: %w", ctx.Err(), last)
	}
	return result, err
}
