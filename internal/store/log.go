package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Shard is what JetStream holds of one shard.
type Shard struct {
	store  *Store
	name   string // of the join
	number int
	log    string // the name of its stream
}

// Shard returns one of the join's shards.
func (s *Store) Shard(number int) *Shard {
	return &Shard{s, s.Spec.Name, number, names.InStream(s.Spec.Name, number)}
}

// InFlight allows for messages that a cluster has stamped but not yet stored.
const InFlight = 50 * time.Millisecond

// Bounds is the extent of a log at one moment.
type Bounds struct {
	First, Last uint64 // First is Last+1 in an empty log
	FirstStamp  time.Time
	Bytes       uint64
	Now         time.Time // by the server's clock
}

// Bounds returns the extent of the log.
func (s *Shard) Bounds(ctx context.Context) (Bounds, error) {
	info, err := s.store.Info(ctx, s.log)
	if err != nil {
		return Bounds{}, err
	}
	return boundsOf(info), nil
}

// HasOlder reports whether the first entry has been stored for longer than age.
func (b Bounds) HasOlder(age time.Duration) bool {
	return b.First <= b.Last && b.FirstStamp.Before(b.Now.Add(-age))
}

func boundsOf(info *jetstream.StreamInfo) Bounds {
	state := info.State
	return Bounds{max(state.FirstSeq, 1), state.LastSeq, state.FirstTime, state.Bytes, info.TimeStamp}
}

// Next returns the log's first entry at or after a sequence, or ErrNotFound.
func (s *Shard) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return s.store.Next(ctx, s.log, ">", seq)
}

// Since returns the log's first entry stored at or after a time, or ErrNotFound.
func (s *Shard) Since(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	return s.store.Since(ctx, s.log, t)
}

// Scan yields the log's entries from one sequence to another, both included.
func (s *Shard) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.store.Scan(ctx, Span{s.log, ">", from, to})
}

// Walk is [Store.Walk] for the log.
func (s *Shard) Walk(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.store.Walk(ctx, Span{s.log, ">", from, to})
}

// Tick appends a tick to the log and returns its sequence.
func (s *Shard) Tick(ctx context.Context) (uint64, error) {
	return s.store.Publish(ctx, &nats.Msg{Subject: shardlog.Tick.Subject(s.name, s.number)})
}

// LastBundle is that of [shardlog.Log].
func (s *Shard) LastBundle(ctx context.Context, kind shardlog.Kind) (shardlog.Label, uint64, error) {
	e, err := s.store.Last(ctx, s.log, kind.Subject(s.name, s.number))
	if errors.Is(err, ErrNotFound) {
		return shardlog.Label{}, 0, nil
	} else if err != nil {
		return shardlog.Label{}, 0, err
	}
	label, _, err := shardlog.ReadLabel(e.Data)
	if err != nil {
		err = fmt.Errorf("entry %d of stream %s: %w", e.Seq, s.log, err)
	}
	return label, e.Seq, err
}

// AppendBundle is that of [shardlog.Log].
func (s *Shard) AppendBundle(ctx context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	msg := &nats.Msg{Subject: kind.Subject(s.name, s.number), Data: bundle}
	seq, err := s.store.Publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(previous))
	if isRefusal(err, codeAccountLimit, codeServerLimit) {
		s.store.crowdedOut.Store(new(time.Now()))
	}
	return seq, err
}

// Trim deletes the log's entries before a sequence, but never the last bundle
// of a kind, which holds its sender's progress.
func (s *Shard) Trim(ctx context.Context, before uint64) error {
	_, routed, err := s.LastBundle(ctx, shardlog.Router)
	if err != nil {
		return err
	}
	if routed > 0 {
		before = min(before, routed)
	}
	label, retried, err := s.LastBundle(ctx, shardlog.Retry)
	if err != nil {
		return err
	}
	// Retries are rare, so the last one's label is copied to the end of the log.
	if retried > 0 && retried < before {
		bundle, err := shardlog.AppendBundle(nil, label, nil)
		if err == nil {
			_, err = s.AppendBundle(ctx, shardlog.Retry, retried, bundle)
		}
		if err != nil {
			before = retried // the next trim tries again, with the room that this one makes
		}
	}
	// Sequence 0 would mean everything.
	return s.store.Purge(ctx, s.log, jetstream.WithPurgeSequence(max(before, 1)))
}
