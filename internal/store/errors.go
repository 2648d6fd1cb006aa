package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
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
		if before := s.blamed.Swap(&last); errors.Is(last, nats.ErrPermissionViolation) && (before == nil || !errors.Is(*before, last)) && !s.isAnothers(last) {
			return fmt.Errorf("no answer, after %w", Redact(last))
		}
	}
	return err
}

// isAnothers reports whether a permission error is about a join that this one has nothing
// to do with. The joins of a worker share a connection, and so its last error.
func (s *Store) isAnothers(violation error) bool {
	_, subject, _ := strings.Cut(violation.Error(), `"`)
	subject, _, _ = strings.Cut(subject, `"`)
	if !s.working || !names.IsOfAJoin(subject) || names.IsOf(s.Spec.Name, subject) {
		return false
	}
	return !slices.ContainsFunc(s.Origins, func(o bucket.Origin) bool {
		upstream, chained := names.JoinOfOutput(o.Stream)
		return chained && names.IsOf(upstream, subject) || slices.Contains(strings.Split(subject, "."), o.Stream)
	})
}
