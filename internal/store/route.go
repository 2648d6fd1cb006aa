package store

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

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// route is what is known of the way to the streams.
//
// An API answer holds its message in base64, so it can be a third larger than
// max_payload. Clients, routes and gateways take that, but a leaf link drops.
type route struct {
	// direct has, for each stream that needs no leaf link, the id of the server
	// that it was reached from.
	direct sync.Map
	// barred says that permissions allow no consumer where no leaf link is known of,
	// as in a cluster that reaches its streams through a gateway.
	barred atomic.Bool
}

// read finds one message of any size. Its answer is as good as the leader's.
func (s *Store) read(ctx context.Context, stream string, q query) (shardlog.Entry, error) {
	if s.isSmall(stream, cmp.Or(q.LastFor, q.NextFor)) || s.usesAPI(stream) {
		return s.get(ctx, stream, q)
	}
	server := s.JS.Conn().ConnectedServerId()
	info, err := s.Info(ctx, stream)
	if err != nil {
		return shardlog.Entry{}, err
	}
	if s.isDirect(info) {
		s.route.direct.Store(stream, server)
		return s.get(ctx, stream, q)
	}
	e, err := s.fetch(ctx, info, q)
	if err == nil || errors.Is(err, ErrNotFound) || s.inOtherDomain() || !s.consumerWasDenied(stream) {
		return e, err
	}
	s.route.barred.Store(true)
	return s.get(ctx, stream, q)
}

func (s *Store) usesAPI(stream string) bool {
	server, _ := s.route.direct.Load(stream)
	return server == s.JS.Conn().ConnectedServerId() || s.route.barred.Load()
}

// isDirect reports whether a stream is on the connected server or in its cluster.
func (s *Store) isDirect(info *jetstream.StreamInfo) bool {
	nc, home := s.JS.Conn(), info.Cluster
	if s.isRelayed() || home == nil || !nc.IsConnected() {
		return false
	}
	return home.Name == nc.ConnectedClusterName() && (home.Name != "" || home.Leader == nc.ConnectedServerName())
}

func (s *Store) inOtherDomain() bool {
	domain := s.JS.Options().Domain
	return domain != "" && domain != s.JS.Conn().ConnectedDomain()
}

func (s *Store) consumerWasDenied(stream string) bool {
	last := s.JS.Conn().LastError()
	return errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), "CONSUMER.CREATE."+stream+"."+readerPrefix)
}

// isRelayed reports whether the options alone show that messages are read through consumers.
func (s *Store) isRelayed() bool { return s.JS.Options().APIPrefix != "" || s.inOtherDomain() }

// canListDeleted reports whether a list of a stream's deleted sequences is safe to ask
// for. It leaves a quarter of the answer for the rest, and for more deletions.
func (s *Store) canListDeleted(info *jetstream.StreamInfo) bool {
	each := len(strconv.FormatUint(info.State.LastSeq, 10)) + len(",")
	return s.usesAPI(info.Config.Name) || s.isDirect(info) || int64(info.State.NumDeleted*each) <= s.JS.Conn().MaxPayload()*3/4
}
