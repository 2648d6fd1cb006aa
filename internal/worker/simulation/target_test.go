package simulation_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// forwardedWorld is what the world has besides in a join with output.subject. The world's mutex guards it.
type forwardedWorld struct {
	output    []shardlog.Entry // the rows, and each shard's last mark
	progress  [shards][]byte   // by lane
	revisions [shards]uint64

	target []shardlog.Entry // all that was ever stored there
	// window is the target's duplicate window. Without one, every repeat shows.
	window time.Duration
}

// keep puts in the output stream what was stored of a batch, whose last message got a sequence.
func (f *forwardedWorld) keep(messages []*nats.Msg, claims []output.Claim, stored int, last uint64) {
	var batch []shardlog.Entry
	for _, msg := range messages {
		batch = append(batch, shardlog.Entry{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
	}
	for _, claim := range claims {
		data, _ := claim.Mark.Encode() // it has nothing that JSON lacks
		batch = append(batch, shardlog.Entry{Subject: names.Mark(joinName, claim.Shard), Data: data})
	}
	for i, e := range batch[:stored] {
		e.Seq, e.Stamp = last-uint64(stored-1-i), time.Now()
		if i >= len(messages) {
			f.output = slices.DeleteFunc(f.output, func(old shardlog.Entry) bool { return old.Subject == e.Subject })
		}
		if !names.IsDead(joinName, e.Subject) {
			f.output = append(f.output, e)
		}
	}
}

func (f *forwardedWorld) first(matches func(shardlog.Entry) bool) (*shardlog.Entry, error) {
	if i := slices.IndexFunc(f.output, matches); i >= 0 {
		return new(f.output[i]), nil
	}
	return nil, natsx.ErrNotFound
}

// take returns the message's sequence in the target, or that of the one it repeats.
func (f *forwardedWorld) take(msg *nats.Msg) uint64 {
	for _, e := range f.target {
		if e.Header[nats.MsgIdHdr][0] == msg.Header.Get(nats.MsgIdHdr) && time.Since(e.Stamp) < f.window {
			return e.Seq
		}
	}
	f.target = append(f.target, shardlog.Entry{Seq: uint64(len(f.target) + 1), Stamp: time.Now(), Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
	return uint64(len(f.target))
}

// held returns what the target still has. A bucket has only each key's last value.
func (f *forwardedWorld) held() (held []shardlog.Entry) {
	for _, e := range f.target {
		if _, inBucket := names.BucketKey(e.Subject); inBucket {
			held = slices.DeleteFunc(held, func(old shardlog.Entry) bool { return old.Subject == e.Subject })
		}
		held = append(held, e)
	}
	return held
}

// keptOutput is a process's [commit.Output], whose rows a forwarder can read.
type keptOutput struct {
	*process
	kept *forwardedWorld
}

func (o keptOutput) Commit(_ context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	return request(o.process, func() (uint64, error) {
		room, before := len(messages)+len(claims), o.outSeq
		if o.random.Float64() < o.tears {
			room = o.random.IntN(room)
		}
		last, err := o.commit(messages, claims, room)
		o.kept.keep(messages, claims, int(o.outSeq-before), o.outSeq)
		o.wake()
		return last, err
	})
}

// outbox is a process's [forward.Outbox].
type outbox struct {
	p *process
	*forwardedWorld
	lane forwarding.Lane
}

func (o outbox) follows(e shardlog.Entry) bool {
	shard, _ := names.ReadOutput(joinName, e.Subject)
	return o.lane.Has(shard)
}

func (outbox) RetireV2(context.Context) error { return natsx.ErrNotFound }

func (o outbox) Progress(context.Context) (*forwarding.Progress, uint64, error) {
	type stored struct {
		progress *forwarding.Progress
		revision uint64
	}
	found, err := request(o.p, func() (stored, error) {
		if o.revisions[o.lane.Number] == 0 {
			return stored{}, natsx.ErrNotFound
		}
		progress, err := forwarding.Decode(o.progress[o.lane.Number], shards)
		return stored{progress, o.revisions[o.lane.Number]}, err
	})
	return found.progress, found.revision, err
}

func (o outbox) Commit(_ context.Context, progress *forwarding.Progress, revision uint64) (uint64, error) {
	data, err := progress.Encode()
	if err != nil {
		return 0, err
	}
	return request(o.p, func() (uint64, error) {
		if revision != o.revisions[o.lane.Number] {
			return 0, natsx.ErrConflict
		}
		o.progress[o.lane.Number], o.revisions[o.lane.Number] = data, revision+1
		return o.revisions[o.lane.Number], nil
	})
}

func (outbox) Created(context.Context) (time.Time, error) { return targetCreated, nil }

func (o outbox) Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error) {
	return o.p.Mark(ctx, shard)
}

func (o outbox) End(context.Context) (uint64, error) {
	return request(o.p, func() (uint64, error) { return o.p.outSeq, nil })
}

func (o outbox) NextRow(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return o.find(func(e shardlog.Entry) bool {
		return e.Seq >= seq && o.follows(e) && strings.Contains(e.Subject, ".out.")
	})
}

func (o outbox) Since(_ context.Context, t time.Time, end uint64) (shardlog.Entry, error) {
	return o.find(func(e shardlog.Entry) bool { return !e.Stamp.Before(t) && e.Seq < end && o.follows(e) })
}

func (o outbox) find(matches func(shardlog.Entry) bool) (shardlog.Entry, error) {
	found, err := request(o.p, func() (*shardlog.Entry, error) { return o.first(matches) })
	if err != nil {
		return shardlog.Entry{}, err
	}
	return *found, nil
}

func (o outbox) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for ctx.Err() == nil {
			o.p.mu.Lock()
			e, _ := o.first(func(e shardlog.Entry) bool { return e.Seq >= from && o.follows(e) })
			changed := o.p.changed
			o.p.mu.Unlock()
			if e == nil {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if from = e.Seq + 1; !yield(e, nil) {
				return
			}
		}
	}
}

// targetStream is a process's [forward.Target].
type targetStream struct {
	p *process
	*forwardedWorld
}

const targetName = "TARGET"

var targetCreated = time.Unix(1, 0)

func (t targetStream) Streams(context.Context) ([]target.Stream, error) {
	stream, err := request(t.p, func() (target.Stream, error) {
		return target.Stream{Target: forwarding.Target{Stream: targetName, Created: targetCreated, Filter: ">", Seq: uint64(len(t.target))}}, nil
	})
	return []target.Stream{stream}, err
}

func (t targetStream) read() ([]shardlog.Entry, error) {
	held, err := request(t.p, func() (*[]shardlog.Entry, error) { return new(t.held()), nil })
	if err != nil {
		return nil, err
	}
	return *held, nil
}

func (t targetStream) Stored(_ context.Context, after forwarding.Target, since time.Time) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		held, err := t.read()
		if err != nil {
			yield(nil, err)
		}
		for _, e := range held {
			if e.Seq > after.Seq && (after.Created.Equal(targetCreated) || !e.Stamp.Before(since)) && !yield(&e, nil) {
				return
			}
		}
	}
}

func (t targetStream) Last(_ context.Context, _ string, subjects []string) (map[string]*shardlog.Entry, error) {
	held, err := t.read()
	last := map[string]*shardlog.Entry{}
	for _, e := range held {
		if slices.Contains(subjects, e.Subject) {
			last[e.Subject] = &e
		}
	}
	return last, err
}

// Send has each message travel by itself, so that any part of a wave may be stored, in any order.
func (t targetStream) Send(_ context.Context, messages []*nats.Msg, deadline time.Time) []natsx.Receipt {
	receipts := make([]natsx.Receipt, len(messages))
	var sending sync.WaitGroup
	for i, msg := range messages {
		sending.Go(func() {
			if r := &receipts[i]; time.Now().After(deadline) {
				r.Err = nats.ErrTimeout
			} else if r.Seq, r.Err = request(t.p, func() (uint64, error) { return t.take(msg), nil }); r.Err == nil {
				r.Stream = targetName
			}
		})
	}
	sending.Wait()
	return receipts
}

func (targetStream) Close() {}
