package natsx

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// route is what the client has learnt of the way to each stream, which decides how single messages
// are read.
//
// The quick way is a request to the JetStream API. Its answer holds the message in base64, so it can
// be a third larger than max_payload. Clients, routes and gateways take such an answer, but a leaf
// node's link is cut by it. So where a leaf link may be in the way, a message is read through a
// short-lived consumer.
type route struct {
	// direct has, for each stream that needs no leaf link, the id of the server
	// that it was reached from.
	direct sync.Map
	// barred says that the server has refused permission to create a reader, and that no leaf link is known to
	// be in the way. Reads then use the JetStream API. This happens in a cluster that reaches its streams
	// through a gateway.
	barred atomic.Bool
}

// read finds one message of any size. Its answer is as good as the leader's.
func (s Stream) read(ctx context.Context, q query) (stored.Entry, error) {
	if isSmall := s.client.options.IsSmall; isSmall != nil && isSmall(s.name, cmp.Or(q.LastFor, q.NextFor)) || s.UsesAPI() {
		return s.get(ctx, q)
	}
	server := s.client.js.Conn().ConnectedServerId()
	info, err := s.Info(ctx)
	if err != nil {
		return stored.Entry{}, err
	}
	if s.client.IsDirect(info) {
		s.client.route.direct.Store(s.name, server)
		return s.get(ctx, q)
	}
	e, err := s.fetch(ctx, info, q)
	if err == nil || errors.Is(err, ErrNotFound) || s.client.inOtherDomain() || !s.consumerWasDenied() {
		return e, err
	}
	s.client.route.barred.Store(true)
	return s.get(ctx, q)
}

// UsesAPI reports whether reads of the stream are known to go through the JetStream API.
// Otherwise each read may take a consumer, of which the stream may allow few.
func (s Stream) UsesAPI() bool {
	server, _ := s.client.route.direct.Load(s.name)
	return server == s.client.js.Conn().ConnectedServerId() || s.client.route.barred.Load()
}

func (s Stream) consumerWasDenied() bool {
	last := s.client.js.Conn().LastError()
	return errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), "CONSUMER.CREATE."+s.name+"."+readerPrefix)
}

// IsDirect reports whether a stream is on the connected server or in its cluster.
func (c *Client) IsDirect(info *jetstream.StreamInfo) bool {
	nc, home := c.js.Conn(), info.Cluster
	if c.IsRelayed() || home == nil || !nc.IsConnected() {
		return false
	}
	return home.Name == nc.ConnectedClusterName() && (home.Name != "" || home.Leader == nc.ConnectedServerName())
}

func (c *Client) inOtherDomain() bool {
	domain := c.js.Options().Domain
	return domain != "" && domain != c.js.Conn().ConnectedDomain()
}

// IsRelayed reports whether the connection's options show that JetStream is reached through a leaf
// node or an import. Single messages are then read through consumers.
func (c *Client) IsRelayed() bool { return c.js.Options().APIPrefix != "" || c.inOtherDomain() }

// CanListDeleted reports whether it is safe to ask for the list of a stream's deleted sequences. An answer
// larger than max_payload would cut a leaf link. So if such a link may be in the way, the list must fit in
// three quarters of max_payload, which leaves room for the rest of the answer and for further deletions.
func (c *Client) CanListDeleted(info *jetstream.StreamInfo) bool {
	each := len(strconv.FormatUint(info.State.LastSeq, 10)) + len(",")
	return c.Stream(info.Config.Name).UsesAPI() || c.IsDirect(info) || int64(info.State.NumDeleted*each) <= c.js.Conn().MaxPayload()*3/4
}
