package natsx

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Await calls try twice a second for as long as it fails with a transient error, and logs
// each such error. That waits out elections and lost connections.
func Await[T any](ctx context.Context, logger *slog.Logger, try func() (T, error)) (T, error) {
	return awaitWhile(ctx, logger, IsTransient, try)
}

// AwaitRoom is like [Await], and also waits out full storage.
func AwaitRoom(ctx context.Context, logger *slog.Logger, try func() error) error {
	passes := func(err error) bool { return IsTransient(err) || errors.Is(err, ErrFull) }
	_, err := awaitWhile(ctx, logger, passes, func() (struct{}, error) { return struct{}{}, try() })
	return err
}

func awaitWhile[T any](ctx context.Context, logger *slog.Logger, passes func(error) bool, try func() (T, error)) (T, error) {
	var last error
	result, err := backoff.Retry(ctx, func() (result T, _ error) {
		if result, last = try(); !passes(last) {
			return result, backoff.Permanent(last)
		}
		logger.Warn("waiting for JetStream", "error", last)
		return result, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0))
	if passes(last) { // so ctx has ended
		err = fmt.Errorf("%w while waiting for JetStream: %w", ctx.Err(), last)
	}
	return result, err
}
