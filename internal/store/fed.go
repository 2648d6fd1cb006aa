package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// FedWindow returns for how long every stream that a feeder publishes to recognises a retry.
func (s *Store) FedWindow(ctx context.Context) time.Duration {
	streams := []string{names.InStream(s.Spec.Name, 0)}
	if s.Spec.Routed() {
		streams = nil
	}
	for input, origin := range s.Origins {
		if spec.CheckFed(s.Spec, input) == nil && !slices.Contains(streams, origin.Stream) {
			streams = append(streams, origin.Stream)
		}
	}
	window := usualWindow
	for _, stream := range streams {
		if info, err := s.Info(ctx, stream); err == nil {
			window = min(window, info.Config.Duplicates)
		}
	}
	return window
}

// Unstored returns those of a feeder's messages that their streams do not hold, in order. It
// knows them by their ids, and looks at what was stored between two times of this process.
func (s *Store) Unstored(ctx context.Context, messages []*nats.Msg, from, to time.Time) ([]*nats.Msg, error) {
	streamOf, unseen := map[string]string{}, map[string]map[string]bool{} // by subject, and the ids by stream
	for _, msg := range messages {
		stream, known := streamOf[msg.Subject]
		if !known {
			var err error
			if stream, err = s.fedStream(ctx, msg.Subject); err != nil {
				return nil, err
			}
			streamOf[msg.Subject] = stream
		}
		if unseen[stream] == nil {
			unseen[stream] = map[string]bool{}
		}
		unseen[stream][msg.Header.Get(jetstream.MsgIDHeader)] = true
	}
	for stream, ids := range unseen {
		if err := s.deleteStored(ctx, stream, ids, from, to); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(messages), func(msg *nats.Msg) bool {
		return !unseen[streamOf[msg.Subject]][msg.Header.Get(jetstream.MsgIDHeader)]
	}), nil
}

func (s *Store) fedStream(ctx context.Context, subject string) (string, error) {
	for n := 0; n < s.Spec.Shards && !s.Spec.Routed(); n++ {
		if strings.HasPrefix(subject, names.In(s.Spec.Name, n, "")) {
			return names.InStream(s.Spec.Name, n), nil
		}
	}
	return s.JS.StreamNameBySubject(ctx, subject)
}

// deleteStored deletes from ids those that a stream has stored between two times of this process.
func (s *Store) deleteStored(ctx context.Context, stream string, ids map[string]bool, from, to time.Time) error {
	info, err := s.Info(ctx, stream)
	if err != nil {
		return err
	}
	onServer := func(t time.Time) time.Time { return info.TimeStamp.Add(-time.Since(t)) }
	start, end := onServer(from), onServer(to)
	first, err := s.Since(ctx, stream, start)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for e, err := range s.Walk(ctx, Span{stream, ">", first.Seq, info.State.LastSeq}) {
		if err != nil {
			return err
		}
		if delete(ids, nats.Header(e.Header).Get(jetstream.MsgIDHeader)); len(ids) == 0 || e.Stamp.After(end) {
			break
		}
	}
	return nil
}
