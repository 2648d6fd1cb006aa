package natsx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrNotFound says that a stream holds no such message or object.
	ErrNotFound = errors.New("not found")
	// ErrConflict says that a compare-and-swap was refused.
	ErrConflict = errors.New("another writer came first")
	// ErrNoStream says that a stream does not exist.
	ErrNoStream = jetstream.ErrStreamNotFound
	// ErrFull says that a stream has reached max_bytes, or the server its limit.
	ErrFull = errors.New("out of room")
)

// FullStorage tells a user that no stream has room.
const FullStorage = "the account's or the server's JetStream storage is full"

// Explain makes an error of the official client easier to act on. It adds [ErrConflict] or [ErrFull]
// where one of them applies, and names the permission error that is behind a timeout.
func (c *Client) Explain(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case jetstream.JSErrCodeStreamWrongLastSequence, codeWriteInFlight:
			return fmt.Errorf("%w: %w", ErrConflict, err)
		case CodeAccountLimit, CodeServerLimit:
			c.refused.Store(true)
			return fmt.Errorf("%w: %w", ErrFull, err)
		case codeStoreFailed:
			if strings.Contains(refusal.Description, "maximum") || strings.Contains(refusal.Description, "no space") {
				return fmt.Errorf("%w: %w", ErrFull, err)
			}
		}
	}
	// The server reports a forbidden request as an error on the connection, and lets the request time out. The
	// connection keeps that error indefinitely, so give it as the cause of only one timeout.
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout) {
		last := c.js.Conn().LastError()
		if before := c.blamed.Swap(&last); errors.Is(last, nats.ErrPermissionViolation) && (before == nil || !errors.Is(*before, last)) && !c.isForeign(last) {
			return fmt.Errorf("no answer, after %w", Redact(last, c.options.IsOwn))
		}
	}
	return err
}

// isForeign reports whether a permission error is about another user of the connection.
// All who share a connection also share its last error.
func (c *Client) isForeign(violation error) bool {
	_, subject, _ := strings.Cut(violation.Error(), `"`)
	subject, _, _ = strings.Cut(subject, `"`)
	return c.options.IsForeign != nil && c.options.IsForeign(subject)
}

// explainConsumer is [Client.Explain] for the creation of a consumer.
func (c *Client) explainConsumer(err error) error {
	if IsRefusal(err, codeTooManyConsumers) {
		return fmt.Errorf("the stream has all the consumers that max_consumers allows, and the join needs one more: "+
			"delete one, or raise the limit of the stream or the account: %w", err)
	}
	return c.Explain(err)
}

// IsTransient reports whether an error is of the kind that an election or a lost
// connection causes, and that trying again will cure.
func IsTransient(err error) bool {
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

// IsUnanswered reports whether an error says that no stream listens where one should.
func IsUnanswered(err error) bool {
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders)
}

// IsUnplaced reports whether an error says that the cluster has no servers that suit a stream.
func IsUnplaced(err error) bool { return IsRefusal(err, CodeNoPlacement) }

// IsAbsent reports whether an error says that a message, or its whole stream, is not there.
func IsAbsent(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoStream) }
