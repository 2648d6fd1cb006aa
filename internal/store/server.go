package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Levels of the JetStream API.
const (
	// levelAtomic is that of 2.12, which brought atomic batches.
	levelAtomic = 2
	// levelMended is that of 2.12.5. Below it, a direct get of a batch may deadlock
	// the stream, and deleted messages may mislead a search by time.
	levelMended = 3
	// levelReset is that of 2.14, which resets a consumer.
	levelReset = 4
)

// levelOf returns the level of the server that has a stream or consumer. In a cluster
// that is being upgraded, it need not be the one that the account's info gives.
func levelOf(metadata map[string]string) int {
	level, _ := strconv.Atoi(metadata["_nats.level"]) // zero for a server that has none
	return level
}

// CheckServer returns an error that names the cause if there is no JetStream, or
// one that is too old. It may run on another server than the connected one.
func (s *Store) CheckServer(ctx context.Context) error {
	nc, options := s.JS.Conn(), s.JS.Options()
	server, version := nc.ConnectedAddr(), nc.ConnectedServerVersion()
	hasJetStream, level := nc.ConnectedServerJetStream()
	plain := options.Domain == "" && options.APIPrefix == ""
	account, err := s.account(ctx)
	absent := errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, nats.ErrNoResponders)
	switch {
	case err == nil && account.API.Level >= levelAtomic:
		s.level, s.limited = account.API.Level, account.Limits.MaxStore >= 0 // also if it has tiers
		return nil
	case err == nil && (!plain || !hasJetStream || level >= levelAtomic):
		return fmt.Errorf("the JetStream that the NATS server at %s reaches is too old: it has API level %d, and jetjoin needs level %d, which is nats-server 2.12 or later",
			server, account.API.Level, levelAtomic)
	case absent && options.Domain != "":
		return fmt.Errorf("the NATS server at %s reaches no JetStream domain %q: check --js-domain", server, options.Domain)
	case absent && options.APIPrefix != "":
		return fmt.Errorf("the NATS server at %s reaches no JetStream under the prefix %q: check --js-api-prefix and the account's imports", server, options.APIPrefix)
	case absent:
		return fmt.Errorf("the NATS server at %s does not have JetStream enabled: start it with -js or, if it is a leaf node, name the hub's domain with --js-domain", server)
	case plain && version != "" && level < levelAtomic:
		return fmt.Errorf("the NATS server at %s is too old: it is version %s, and jetjoin needs 2.12 or later", server, version)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("this account on the NATS server at %s does not have JetStream enabled: enable it in the account's settings", server)
	}
	return err
}

func (s *Store) account(ctx context.Context) (*jetstream.AccountInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	account, err := s.JS.AccountInfo(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking JetStream at %s about the account: %w", s.JS.Conn().ConnectedAddr(), s.Explain(err))
	}
	return account, nil
}

// isRefusal reports whether an error is the server's, with one of some codes.
func isRefusal(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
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
