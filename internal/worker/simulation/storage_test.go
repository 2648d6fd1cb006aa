package simulation_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// storage is a process's [shard.Storage].
type storage struct {
	p      *process
	shard  *shardState
	number int
}

func (s *storage) Mark(ctx context.Context) (*mark.Mark, uint64, error) {
	return s.p.Mark(ctx, s.number)
}

func (s *storage) State(context.Context) (bucket.ShardState, error) {
	return request(s.p, func() (bucket.ShardState, error) {
		if s.shard.state == nil {
			return bucket.ShardState{}, natsx.ErrNotFound
		}
		return *s.shard.state, nil
	})
}

func (s *storage) SetState(_ context.Context, stopped string) error {
	return order(s.p, func() {
		if s.shard.state = (&bucket.ShardState{}); stopped != "" {
			s.p.t.Errorf("shard %d stopped though nothing was damaged: %s", s.number, stopped)
		}
	})
}

func (s *storage) Bounds(context.Context) (natsx.Bounds, error) {
	return request(s.p, func() (natsx.Bounds, error) {
		bounds := natsx.Bounds{First: s.shard.first, Last: s.shard.last(), Now: time.Now()}
		if kept := s.shard.from(1); len(kept) > 0 {
			bounds.FirstStamp = kept[0].Stamp
		}
		return bounds, nil
	})
}

func (s *storage) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return s.find(seq, time.Time{})
}

func (s *storage) Since(_ context.Context, t time.Time) (shardlog.Entry, error) { return s.find(1, t) }

func (s *storage) find(from uint64, since time.Time) (shardlog.Entry, error) {
	found, err := request(s.p, func() (*shardlog.Entry, error) {
		for _, e := range s.shard.from(from) {
			if !e.Stamp.Before(since) {
				return &e, nil
			}
		}
		return nil, natsx.ErrNotFound
	})
	if err != nil {
		return shardlog.Entry{}, err
	}
	return *found, nil
}

func (s *storage) Scan(_ context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		kept, err := request(s.p, func() (*[]shardlog.Entry, error) { return new(s.shard.from(from)), nil })
		if err != nil {
			yield(nil, err)
			return
		}
		for _, e := range *kept {
			if e.Seq > to || !yield(&e, nil) {
				return
			}
		}
	}
}

func (s *storage) Tick(context.Context) (uint64, error) {
	tick := shardlog.Entry{Subject: shardlog.Tick.Subject(s.p.join.Name, s.number)}
	return request(s.p, func() (uint64, error) { return s.p.append(s.number, tick), nil })
}

// Trim keeps the last bundle of the router, or of the shard's parent, as a real log does.
func (s *storage) Trim(_ context.Context, before uint64) error {
	return order(s.p, func() {
		s.shard.trim(min(before, cmp.Or(s.lastBundle(shardlog.Router).Seq, s.lastBundle(shardlog.Passed).Seq, before)))
	})
}

func (s *storage) Follow(ctx context.Context, from uint64) (<-chan natsx.Delivery, func(), error) {
	err := order(s.p, func() {
		s.shard.reset(from)
		s.p.wake()
	})
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	deliveries := make(chan natsx.Delivery, 32)
	s.p.running.Go(func() { s.deliver(ctx, deliveries) })
	return deliveries, stop, nil
}

// deliver competes with every other open pull, a frozen process's too.
func (s *storage) deliver(ctx context.Context, deliveries chan<- natsx.Delivery) {
	for ctx.Err() == nil {
		s.p.mu.Lock()
		e, found := s.shard.pull()
		lost, repeated, changed := s.p.unlucky(), s.p.unlucky(), s.p.changed
		if found && repeated {
			s.shard.naked = append(s.shard.naked, e.Seq)
		}
		s.p.mu.Unlock()
		if !found {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		} else if !lost {
			select {
			case deliveries <- natsx.Delivery{Entry: e, Reply: strconv.FormatUint(e.Seq, 10)}:
			case <-ctx.Done():
			}
		}
	}
}

func (s *storage) Answer(reply string, verdict natsx.Verdict) {
	seq, _ := strconv.ParseUint(reply, 10, 64) // it is one of deliver's
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	if !s.p.step() {
		return
	}
	s.shard.answers = append(s.shard.answers, answer{s.shard.mark.Position, seq, verdict})
	switch {
	case s.p.unlucky():
	case verdict == natsx.Nak:
		s.shard.naked = append(s.shard.naked, seq)
		s.p.wake()
	default:
		delete(s.shard.unacked, seq)
	}
	s.p.step()
}

func (s *storage) Unacked(context.Context) (int, error) {
	return request(s.p, func() (int, error) { return len(s.shard.unacked), nil })
}

// PutSnapshot takes two requests, so that a crash can leave half a snapshot.
func (s *storage) PutSnapshot(_ context.Context, name string, write func(io.Writer) error) error {
	var whole bytes.Buffer
	err := write(&whole)
	for _, stored := range []int{whole.Len() / 2, whole.Len()} {
		if err == nil {
			after := s.p.objectStep()
			err = order(s.p, func() { s.shard.snapshots[name] = whole.Bytes()[:stored] })
			after()
		}
	}
	return err
}

func (s *storage) GetSnapshot(_ context.Context, name string, read func(io.Reader) error) error {
	r, err := request(s.p, func() (io.Reader, error) {
		if data, found := s.shard.snapshots[name]; found {
			return bytes.NewReader(data), nil
		}
		return nil, natsx.ErrNotFound
	})
	if err != nil {
		return err
	}
	return read(r)
}

func (s *storage) Snapshots(context.Context) ([]string, error) {
	names, err := request(s.p, func() (*[]string, error) { return new(slices.Sorted(maps.Keys(s.shard.snapshots))), nil })
	if err != nil {
		return nil, err
	}
	return *names, nil
}

func (s *storage) DeleteSnapshot(_ context.Context, name string) error {
	defer s.p.objectStep()()
	return order(s.p, func() {
		if delete(s.shard.snapshots, name); name == s.shard.mark.Snapshot.Name {
			s.p.t.Errorf("snapshot %s was deleted while the mark named it", name)
		}
	})
}
