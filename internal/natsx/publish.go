package natsx

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// PublishToBucket stores a value under the subject of a key in a KV bucket, and returns its revision.
func (c *Client) PublishToBucket(ctx context.Context, subject string, value []byte, opts ...jetstream.PublishOpt) (uint64, error) {
	options := c.js.Options()
	// A bucket's subjects cross no leaf link, so a JetStream domain takes them under its API prefix.
	// An account that imports a bucket may do so with the prefix or without.
	if options.Domain == "" {
		revision, err := c.Publish(ctx, &nats.Msg{Subject: subject, Data: value}, opts...)
		if options.APIPrefix == "" || !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return revision, err
		}
	}
	return c.Publish(ctx, &nats.Msg{Subject: c.APIPrefix() + subject, Data: value}, opts...)
}

// Notify publishes an empty message that no stream stores. It may not arrive.
func (c *Client) Notify(subject string) { _ = c.js.Conn().Publish(subject, nil) }

// Notifications returns a channel that receives whenever something has been published to
// a subject since the channel last received. Calling stop ends the subscription.
func (c *Client) Notifications(subject string) (_ <-chan struct{}, stop func(), _ error) {
	notified := make(chan struct{}, 1)
	sub, err := c.js.Conn().Subscribe(subject, func(*nats.Msg) {
		select {
		case notified <- struct{}{}:
		default:
		}
	})
	return notified, func() { _ = sub.Unsubscribe() }, err // which fails only if the connection is closed
}
