// Package natsx is plain NATS plumbing on top of the official client: reading single
// messages, scanning streams, pulling from consumers, publishing batches, and sorting
// errors into those that time will cure and those that it will not.
//
// Reads go to the stream's leader unless they say otherwise, because a replica may be behind.
package natsx

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// RequestTimeout bounds each request to the server. A request that is lost costs this much time.
const RequestTimeout = 3 * time.Second

// Options tell a [Client] about the program that uses it. Each may be left out.
type Options struct {
	// Clock, in a test, shifts the times that the server reports.
	Clock *Clock
	// KeepsTrueTime reports whether a stream's times are exempt from Clock.
	KeepsTrueTime func(stream string) bool
	// IsSmall reports whether the messages on a subject are sure to be far below
	// max_payload, so that the quick way of reading them works on any link.
	IsSmall func(stream, subject string) bool
	// IsForeign reports whether only other users of the connection publish to a subject.
	// A permission error about such a subject is never given as the cause of a timeout.
	IsForeign func(subject string) bool
	// IsOwn reports whether an error may show a subject whole: see [Redact].
	IsOwn func(subject string) bool
	// Consumers is how many consumers the program may pull from at once: see [IdlePeriod].
	Consumers int
}

// Client makes requests to JetStream. It is safe for concurrent use, and any number
// of clients may share one connection.
type Client struct {
	js      jetstream.JetStream
	options Options

	// CheckServer sets these two.
	level   int  // of the JetStream API
	limited bool // the account has a limit on its storage

	// refused says that a write has found the storage full since StorageFull was last called.
	refused atomic.Bool
	// blamed is the connection's last error that Explain must not give as the cause of a timeout, because
	// Explain has already seen it or because it is older than this client.
	blamed atomic.Pointer[error]
	route  route
}

// NewClient returns a client that has asked nothing yet. Call [Client.CheckServer] first.
func NewClient(js jetstream.JetStream, options Options) *Client {
	c := &Client{js: js, options: options}
	c.blamed.Store(new(js.Conn().LastError()))
	return c
}

// With returns a new client on the same connection and the same clock, with other options.
// It knows what [Client.CheckServer] has found out.
func (c *Client) With(options Options) *Client {
	options.Clock = c.options.Clock
	other := NewClient(c.js, options)
	other.level, other.limited = c.level, c.limited
	return other
}

// MaxPayload is the server's limit on the size of a message, headers included.
func (c *Client) MaxPayload() int64 { return c.js.Conn().MaxPayload() }

// StorageLimited reports whether the account has a limit on its storage.
func (c *Client) StorageLimited() bool { return c.limited }

// StorageFull reports whether a write has been refused since the last call, because
// the account's or the server's storage was full.
func (c *Client) StorageFull() bool { return c.refused.Swap(false) }

// Connected reports whether the connection is up for now.
func (c *Client) Connected() bool { return c.js.Conn().IsConnected() }

// Closed returns why the connection is closed for good, or nil if it is not.
func (c *Client) Closed() error {
	if nc := c.js.Conn(); nc.IsClosed() {
		return errors.Join(nats.ErrConnectionClosed, nc.LastError())
	}
	return nil
}

// Flush waits until the server has what was published without a reply.
func (c *Client) Flush(ctx context.Context) error { return c.js.Conn().FlushWithContext(ctx) }

// Publish stores one message and returns its sequence.
func (c *Client) Publish(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	ack, err := c.js.PublishMsg(ctx, msg, append(opts, jetstream.WithRetryAttempts(0))...)
	if err != nil {
		return 0, fmt.Errorf("publishing to %s: %w", msg.Subject, c.Explain(err))
	}
	return ack.Sequence, nil
}

// APIPrefix returns what the subjects of the JetStream API start with, final dot included.
func (c *Client) APIPrefix() string {
	switch options := c.js.Options(); {
	case options.APIPrefix != "":
		return strings.TrimSuffix(options.APIPrefix, ".") + "."
	case options.Domain != "":
		return "$JS." + options.Domain + ".API."
	default:
		return jetstream.DefaultAPIPrefix
	}
}

// StreamNames lists the account's streams.
func (c *Client) StreamNames(ctx context.Context, opts ...jetstream.StreamListOpt) (names []string, err error) {
	lister := c.js.StreamNames(ctx, opts...)
	for name := range lister.Name() {
		names = append(names, name)
	}
	if err := lister.Err(); err != nil {
		return nil, fmt.Errorf("listing streams: %w", c.Explain(err))
	}
	return names, nil
}

// StreamHolding returns the name of the stream that a subject is published to.
func (c *Client) StreamHolding(ctx context.Context, subject string) (string, error) {
	return c.js.StreamNameBySubject(ctx, subject)
}

// CreateStream makes a stream. Its error is the server's own: see [Client.Explain].
func (c *Client) CreateStream(ctx context.Context, config jetstream.StreamConfig) error {
	_, err := c.js.CreateStream(ctx, config)
	return err
}

// UpdateStream changes a stream's config. Its error is the server's own: see [Client.Explain].
func (c *Client) UpdateStream(ctx context.Context, config jetstream.StreamConfig) error {
	_, err := c.js.UpdateStream(ctx, config)
	return err
}
