package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Error codes of the server that the client has no name for.
const (
	codeAccountLimit  jetstream.ErrorCode = 10002
	codeServerLimit   jetstream.ErrorCode = 10023
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeWriteInFlight jetstream.ErrorCode = 10164
	codeBatchTooLarge jetstream.ErrorCode = 10199
)

// Explain adds to an error of the client what jetjoin's callers and users need
// to know about it.
func (s *Store) Explain(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case jetstream.JSErrCodeStreamWrongLastSequence, codeWriteInFlight:
			return fmt.Errorf("%w: %w", ErrConflict, err)
		case codeAccountLimit, codeServerLimit:
			s.refused.Store(true)
			return fmt.Errorf("%w: %w", ErrFull, err)
		case codeStoreFailed:
			if strings.Contains(refusal.Description, "maximum") || strings.Contains(refusal.Description, "no space") {
				return fmt.Errorf("%w: %w", ErrFull, err)
			}
		}
	}
	// The server answers a forbidden request on the side, and leaves it to time
	// out. The client keeps that answer for ever, so it explains one timeout only.
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout) {
		last := s.JS.Conn().LastError()
		if before := s.blamed.Swap(&last); errors.Is(last, nats.ErrPermissionViolation) && (before == nil || !errors.Is(*before, last)) {
			return fmt.Errorf("no answer, after %w", last)
		}
	}
	return err
}
