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
	"github.com/jetjoin/jetjoin/internal/names"
)

// Last returns the last message on a subject.
func (s *Store) Last(ctx context.Context, stream, subject string) (shardlog.Entry, error) {
	return s.read(ctx, stream, query{LastFor: subject})
}

// Next returns the first message at or after a sequence that matches a filter.
func (s *Store) Next(ctx context.Context, stream, filter string, seq uint64) (shardlog.Entry, error) {
	return s.read(ctx, stream, query{Seq: seq, NextFor: filter})
}

// Since returns the first message stored at or after a time.
func (s *Store) Since(ctx context.Context, stream string, t time.Time) (shardlog.Entry, error) {
	return s.since(ctx, stream, ">", t)
}

func (s *Store) since(ctx context.Context, stream, filter string, t time.Time) (shardlog.Entry, error) {
	info, err := s.Info(ctx, stream)
	if err != nil {
		return shardlog.Entry{}, err
	}
	if s.clockOf(stream) == nil && (info.State.NumDeleted == 0 || levelOf(info.Config.Metadata) >= levelMended) {
		return s.read(ctx, stream, query{StartTime: t, NextFor: filter})
	}
	low := info.State.FirstSeq // all before it are older than t
	for high := info.State.LastSeq + 1; low < high; {
		middle := low + (high-low)/2
		switch e, err := s.Next(ctx, stream, filter, middle); {
		case err == nil && e.Stamp.Before(t):
			low = e.Seq + 1
		case err == nil || errors.Is(err, ErrNotFound):
			high = middle
		default:
			return shardlog.Entry{}, err
		}
	}
	return s.Next(ctx, stream, filter, low)
}

// isSmall reports whether a subject is that of a mark, of a snapshot's description
// or of a key in any join's bucket, which fit an API answer on any link.
func (s *Store) isSmall(stream, subject string) bool {
	under := func(filter string) bool { return strings.HasPrefix(subject, strings.TrimSuffix(filter, ">")) }
	_, isBucket := names.JoinOf(stream)
	return isBucket || under(names.Marks(s.Spec.Name)) || under(names.ObjectMetas(s.Spec.Name))
}

type query struct {
	Seq       uint64    `json:"seq,omitempty"`
	LastFor   string    `json:"last_by_subj,omitempty"`
	NextFor   string    `json:"next_by_subj,omitempty"`
	StartTime time.Time `json:"start_time,omitzero"`
}

// get asks the stream's leader through the API. The client's own call would ask
// any replica where the stream allows it, and cannot search by time.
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
	e := shardlog.Entry{Seq: m.Seq, Stamp: s.clockOf(stream).At(m.Time), Subject: m.Subject, Data: m.Data}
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
