package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// CheckServer returns an error that names the cause if the server is too old
// or offers no JetStream.
func (s *Store) CheckServer(ctx context.Context) error {
	js, nc := s.JS, s.JS.Conn()
	server := nc.ConnectedAddr()
	var major, minor int
	version := nc.ConnectedServerVersion()
	// Atomic batches came with 2.12, and resetting a consumer with 2.14.
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 14) {
		return fmt.Errorf("the NATS server at %s is too old: it is version %s, and jetjoin needs 2.14 or later", server, version)
	}

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := js.AccountInfo(ctx)
	absent := errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, nats.ErrNoResponders)
	switch domain := js.Options().Domain; {
	case absent && domain != "":
		return fmt.Errorf("the NATS server at %s reaches no JetStream domain %q: check --js-domain", server, domain)
	case absent:
		return fmt.Errorf("the NATS server at %s does not have JetStream enabled: start it with -js", server)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("this account on the NATS server at %s does not have JetStream enabled: enable it in the account's settings", server)
	case err != nil:
		return fmt.Errorf("asking JetStream at %s about the account: %w", server, s.Explain(err))
	}
	return nil
}

// IsTransient reports whether an error is of the kind that an election or a lost
// connection causes, and that trying again will cure.
func IsTransient(err error) bool {
	const codeUnavailable, codeStreamOffline, codeDuplicateInFlight, codeTooManyRequests = 10008, 10118, 10158, 10167
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case codeUnavailable, codeStreamOffline, codeDuplicateInFlight, codeTooManyRequests:
			return true
		}
		return refusal.ErrorCode == codeStoreFailed && !errors.Is(err, ErrFull)
	}
	// A write can meet a broken socket before the client has noticed and reconnects.
	if _, network := errors.AsType[*net.OpError](err); network {
		return true
	}
	return slices.ContainsFunc([]error{
		io.ErrClosedPipe, nats.ErrStaleConnection,
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected, nats.ErrReconnectBufExceeded,
		nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse, jetstream.ErrAsyncPublishTimeout, jetstream.ErrTooManyStalledMsgs,
	}, func(target error) bool { return errors.Is(err, target) })
}
