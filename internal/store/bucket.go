package store

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Key returns the value of a key in the join's bucket, or ErrNotFound.
func (s *Store) Key(ctx context.Context, key string) (shardlog.Entry, error) {
	return s.Last(ctx, names.KVStream(s.Spec.Name), names.KVSubject(s.Spec.Name, key))
}

// Keys returns the values of the keys that match a filter and were set after a revision.
// They may come from a replica that is behind.
func (s *Store) Keys(ctx context.Context, filter string, after uint64) (map[string]shardlog.Entry, error) {
	const most = 100_000
	name := s.Spec.Name
	if s.level < levelMended {
		return s.walkKeys(ctx, filter, after)
	}
	messages, err := jetstreamext.GetBatch(ctx, s.JS, names.KVStream(name), most, jetstreamext.GetBatchSeq(after+1), jetstreamext.GetBatchSubject(names.KVSubject(name, filter)))
	if err != nil {
		return nil, s.Explain(err)
	}
	values := map[string]shardlog.Entry{}
	for msg, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		} else if err != nil {
			return nil, s.Explain(err)
		}
		values[strings.TrimPrefix(msg.Subject, names.KVSubject(name, ""))] = shardlog.Entry{Seq: msg.Sequence, Stamp: msg.Time, Data: msg.Data}
	}
	return values, s.Explain(ctx.Err()) // the answer may have been cut off
}

// walkKeys is [Store.Keys] at one request a key.
func (s *Store) walkKeys(ctx context.Context, filter string, after uint64) (map[string]shardlog.Entry, error) {
	name, values := s.Spec.Name, map[string]shardlog.Entry{}
	for {
		e, err := s.Next(ctx, names.KVStream(name), names.KVSubject(name, filter), after+1)
		if errors.Is(err, ErrNotFound) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values[strings.TrimPrefix(e.Subject, names.KVSubject(name, ""))], after = e, e.Seq
	}
}

// PutKey sets a key, and returns its revision.
func (s *Store) PutKey(ctx context.Context, key string, value []byte) (uint64, error) {
	return s.putKey(ctx, key, value)
}

// SwapKey sets a key if it is still at a revision, which is zero for a key that is
// not there. Otherwise it returns ErrConflict.
func (s *Store) SwapKey(ctx context.Context, key string, revision uint64, value []byte) error {
	_, err := s.putKey(ctx, key, value, jetstream.WithExpectLastSequencePerSubject(revision))
	return err
}

func (s *Store) putKey(ctx context.Context, key string, value []byte, opts ...jetstream.PublishOpt) (uint64, error) {
	subject, options := names.KVSubject(s.Spec.Name, key), s.JS.Options()
	// A bucket's subjects cross no leaf link, so a domain takes them under its API.
	// An account may import them either way.
	if options.Domain == "" {
		revision, err := s.Publish(ctx, &nats.Msg{Subject: subject, Data: value}, opts...)
		if options.APIPrefix == "" || !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return revision, err
		}
	}
	return s.Publish(ctx, &nats.Msg{Subject: s.apiPrefix() + subject, Data: value}, opts...)
}

// ForgetKey leaves nothing of a key, not even a tombstone.
func (s *Store) ForgetKey(ctx context.Context, key string) error {
	return s.Purge(ctx, names.KVStream(s.Spec.Name), jetstream.WithPurgeSubject(names.KVSubject(s.Spec.Name, key)))
}

// Nudge tells the join's workers that its bucket has news. It may not arrive.
func (s *Store) Nudge() { _ = s.JS.Conn().Publish(names.Nudge(s.Spec.Name), nil) }

// Nudges receives when there has been a nudge since it last did, until stop is called.
func (s *Store) Nudges() (_ <-chan struct{}, stop func(), _ error) {
	nudges := make(chan struct{}, 1)
	sub, err := s.JS.Conn().Subscribe(names.Nudge(s.Spec.Name), func(*nats.Msg) {
		select {
		case nudges <- struct{}{}:
		default:
		}
	})
	return nudges, func() { _ = sub.Unsubscribe() }, err // which fails only if the connection is closed
}
