//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

const sourceStream = "OWN"

// restored reads a stream of the user's that is put back to a backup of a moment ago.
var restored = mode{
	name: "restored", pack: 1,
	trial: func(p plain) trial { return restoring{p} },
	rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: 4 * time.Second, Slack: 500 * time.Millisecond},
	file: `
sources: {a: {from: own.a}, b: {from: own.b}}
select: [k, "a:id as a", "b:id as b"]
timeout: 4s
retries: 0`,
	faults: deck{
		{"restore the source's stream under the workers", time.Second, strike.restoreUnderWorkers, roomy, dear},
		{"restore the source's stream, and let it pass its old end with all workers down", time.Second, strike.restoreUnseen, roomy, dear},
	},
}

type restoring struct{ plain }

func (restoring) prepare(ctx context.Context, js jetstream.JetStream, replicas int) error {
	_, err := createStream(ctx, js, jetstream.StreamConfig{Name: sourceStream, Subjects: []string{"own.>"}, Replicas: replicas})
	return err
}

func (s strike) restoreUnderWorkers() error {
	_, err := s.restoreSource(func() {})
	return err
}

// restoreUnseen leaves the router a stream in which every sequence that it knows is there.
func (s strike) restoreUnseen() error {
	n := len(s.crew.workers)
	end, err := s.restoreSource(s.crew.close)
	if err == nil {
		err = retry(s.ctx, "waiting for the stream to pass its old end", func(ctx context.Context) error {
			info, err := s.store.NATS.Stream(sourceStream).Info(ctx)
			if err == nil && info.State.LastSeq <= end {
				return fmt.Errorf("it ends at %d, and ended at %d", info.State.LastSeq, end)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return s.crew.scale(s.ctx, n)
}

// restoreSource backs the stream up, lets the load go on, and puts the backup in its place.
// It returns where the stream had ended.
func (s strike) restoreSource(before func()) (end uint64, err error) {
	var backup streamBackup
	if err := retry(s.ctx, "backing up "+sourceStream, func(ctx context.Context) error { return backup.take(ctx, s.js, sourceStream) }); err != nil {
		return 0, err
	}
	s.wait()

	// A record that the restore erases before the join has read it is not the join's loss.
	s.flow.sending.Lock()
	defer s.flow.sending.Unlock()
	err = s.await(s.ctx, "the join has read the stream", func(report *status.Report) bool { return read(report.Totals) >= int(s.flow.stored.Load()) })
	if err != nil {
		return 0, err
	}
	var held []*shardlog.Entry
	if err := s.each(s.ctx, sourceStream, func(e *shardlog.Entry) error { held = append(held, e); return nil }); err != nil {
		return 0, err
	}
	before()
	err = retry(s.ctx, "restoring "+sourceStream, func(ctx context.Context) error {
		if err := s.store.NATS.Stream(sourceStream).Delete(ctx); err != nil {
			return err
		}
		return backup.restore(ctx, s.js)
	})
	if err != nil {
		return 0, err
	}
	return held[len(held)-1].Seq, s.noteErased(held)
}

// noteErased keeps for the judge those of a stream's messages that it no longer has.
func (s strike) noteErased(held []*shardlog.Entry) error {
	return retry(s.ctx, "finding what the restore erased", func(ctx context.Context) error {
		info, err := s.store.NATS.Stream(sourceStream).Info(ctx)
		if err != nil {
			return err
		}
		if info.State.Msgs == 0 || info.State.Msgs >= uint64(len(held)) {
			return fmt.Errorf("the stream has %d of its %d messages, which proves nothing", info.State.Msgs, len(held))
		}
		s.erased = append(s.erased, held[info.State.Msgs:]...)
		return nil
	})
}
