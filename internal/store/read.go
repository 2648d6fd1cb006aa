package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Last returns the last message on a subject.
func (s *Store) Last(ctx context.Context, stream, subject string) (shardlog.Entry, error) {
	return s.get(ctx, stream, query{LastFor: subject})
}

// Next returns the first message at or after a sequence that matches a filter.
func (s *Store) Next(ctx context.Context, stream, filter string, seq uint64) (shardlog.Entry, error) {
	return s.get(ctx, stream, query{Seq: seq, NextFor: filter})
}

// Since returns the first message stored at or after a time.
func (s *Store) Since(ctx context.Context, stream string, t time.Time) (shardlog.Entry, error) {
	return s.get(ctx, stream, query{StartTime: t, NextFor: ">"})
}

type query struct {
	Seq       uint64    `json:"seq,omitempty"`
	LastFor   string    `json:"last_by_subj,omitempty"`
	NextFor   string    `json:"next_by_subj,omitempty"`
	StartTime time.Time `json:"start_time,omitzero"`
}

// get asks the stream's leader. The client's own call would ask any replica
// where the stream allows it, and cannot search by time.
func (s *Store) get(ctx context.Context, stream string, q query) (shardlog.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var answer struct {
		Error   *jetstream.APIError
		Message struct {
			Subject string
			Seq     uint64
			Hdrs    []byte
			Data    []byte
			Time    time.Time
		}
	}
	request, err := json.Marshal(q)
	if err != nil {
		return shardlog.Entry{}, err
	}
	reply, err := s.JS.Conn().RequestWithContext(ctx, s.apiPrefix()+"STREAM.MSG.GET."+stream, request)
	if err == nil {
		err = json.Unmarshal(reply.Data, &answer)
	}
	if err == nil && answer.Error != nil {
		if err = answer.Error; errors.Is(err, jetstream.ErrMsgNotFound) {
			return shardlog.Entry{}, ErrNotFound
		}
	}
	if err != nil {
		return shardlog.Entry{}, fmt.Errorf("reading from stream %s: %w", stream, s.Explain(err))
	}
	m := answer.Message
	e := shardlog.Entry{Seq: m.Seq, Stamp: m.Time, Subject: m.Subject, Data: m.Data}
	if len(m.Hdrs) > 0 {
		// A delivery, too, comes without the headers if they cannot be decoded.
		e.Header, _ = nats.DecodeHeadersMsg(m.Hdrs)
	}
	return e, nil
}

func (s *Store) apiPrefix() string {
	switch options := s.JS.Options(); {
	case options.APIPrefix != "":
		return strings.TrimSuffix(options.APIPrefix, ".") + "."
	case options.Domain != "":
		return "$JS." + options.Domain + ".API."
	default:
		return jetstream.DefaultAPIPrefix
	}
}

func (s *Store) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.JS.Stream(ctx, name)
}

// Info returns the config and state of a stream, and the server's time.
func (s *Store) Info(ctx context.Context, name string, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	var info *jetstream.StreamInfo
	stream, err := s.stream(ctx, name)
	if err == nil {
		if info = stream.CachedInfo(); len(opts) > 0 {
			info, err = stream.Info(ctx, opts...)
		}
	}
	// Around an election or a restart, a replica that is behind may answer, and
	// even name a leader. Only a leader that has caught up says since when it leads.
	if err == nil && info.Cluster != nil && info.Config.Replicas > 1 && info.Cluster.LeaderSince == nil {
		err = fmt.Errorf("it has no leader: %w", nats.ErrTimeout)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, s.Explain(err))
	}
	return info, nil
}

// StreamNames lists the account's streams.
func (s *Store) StreamNames(ctx context.Context, opts ...jetstream.StreamListOpt) (names []string, err error) {
	lister := s.JS.StreamNames(ctx, opts...)
	for name := range lister.Name() {
		names = append(names, name)
	}
	if err := lister.Err(); err != nil {
		return nil, fmt.Errorf("listing streams: %w", s.Explain(err))
	}
	return names, nil
}

// Purge deletes messages from a stream.
func (s *Store) Purge(ctx context.Context, name string, opts ...jetstream.StreamPurgeOpt) error {
	stream, err := s.stream(ctx, name)
	if err == nil {
		err = stream.Purge(ctx, opts...)
	}
	if err != nil {
		return fmt.Errorf("purging from stream %s: %w", name, s.Explain(err))
	}
	return nil
}
