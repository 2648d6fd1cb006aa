package natsx

import (
	"context"
	"errors"
	"fmt"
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
	// levelArchive is that of 2.15, which restores a stream from a list of its messages.
	// Older servers take the stream's files.
	levelArchive = 5
)

// levelOf returns the level of the server that has a stream or consumer. In a cluster
// that is being upgraded, it need not be the one that the account's info gives.
func levelOf(metadata map[string]string) int {
	level, _ := strconv.Atoi(metadata["_nats.level"]) // zero for a server that has none
	return level
}

// CheckServer returns an error that names the cause if there is no JetStream, or
// one that is too old. It may run on another server than the connected one.
func (c *Client) CheckServer(ctx context.Context) error {
	nc, options := c.js.Conn(), c.js.Options()
	server, version := nc.ConnectedAddr(), nc.ConnectedServerVersion()
	hasJetStream, level := nc.ConnectedServerJetStream()
	plain := options.Domain == "" && options.APIPrefix == ""
	account, err := c.Account(ctx)
	absent := errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, nats.ErrNoResponders)
	switch {
	case err == nil && account.API.Level >= levelAtomic:
		c.level, c.limited = account.API.Level, account.Limits.MaxStore >= 0 // also if it has tiers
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

// Account returns the limits of the account, and what it uses of them.
func (c *Client) Account(ctx context.Context) (*jetstream.AccountInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	account, err := c.js.AccountInfo(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking JetStream at %s about the account: %w", c.js.Conn().ConnectedAddr(), c.Explain(err))
	}
	return account, nil
}

// IsOneServer reports whether JetStream is plainly no cluster. Through a leaf node
// or an import, only trying tells.
func (c *Client) IsOneServer() bool {
	nc, options := c.js.Conn(), c.js.Options()
	hasJetStream, _ := nc.ConnectedServerJetStream()
	return hasJetStream && nc.ConnectedClusterName() == "" && options.Domain == "" && options.APIPrefix == ""
}
