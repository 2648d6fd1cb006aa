//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// userStreams are what a user has before there is a join: a stream for each source, and one
// for the rows. Every setting but their replicas is the server's default.
type userStreams struct {
	js       jetstream.JetStream
	join     string
	replicas int
	leader   string // the server that leads the target
}

func (h *heat) createUserStreams(ctx context.Context) (*userStreams, error) {
	u := &userStreams{js: h.js, join: h.nextName(), replicas: h.cluster.Size()}
	for _, part := range []string{workload.Left, workload.Right, workload.Target} {
		var err error
		if u.leader, err = u.create(ctx, part); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// create waits for a new cluster to be ready.
func (u *userStreams) create(ctx context.Context, part string) (leader string, _ error) {
	config := jetstream.StreamConfig{Name: workload.UserStream(u.join, part), Subjects: []string{workload.UserSubject(u.join, part)}, Replicas: u.replicas}
	for began := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		stream, err := u.js.CreateStream(attempt, config)
		if cancel(); err == nil && u.replicas > 1 {
			leader = stream.CachedInfo().Cluster.Leader
		}
		if err == nil || time.Since(began) > patience || sleep(ctx, glanceTime) != nil {
			return leader, err
		}
	}
}

func (u *userStreams) target() string { return workload.UserStream(u.join, workload.Target) }

// renewTarget makes the target anew under the same leader, so that every contender's rows have as far to go.
func (u *userStreams) renewTarget(ctx context.Context) error {
	for {
		if err := u.js.DeleteStream(ctx, u.target()); err != nil {
			return err
		}
		if leader, err := u.create(ctx, workload.Target); err != nil || leader == u.leader {
			return err
		}
	}
}

// flood publishes records one a message, as fast as they are stored, and returns when all are.
func (u *userStreams) flood(ctx context.Context, w workload.Workload, numbers iter.Seq[int]) error {
	// Only one message in so many asks for a reply, which keeps the server's queues short.
	const stride = 1000
	sent := map[string]int{}
	var record []byte
	for n := range numbers {
		source := workload.Source(n)
		record = w.AppendRecord(record[:0], n)
		var err error
		if sent[source]++; sent[source]%stride == 0 {
			_, err = u.js.Publish(ctx, workload.UserSubject(u.join, source), record)
		} else {
			err = u.js.Conn().Publish(workload.UserSubject(u.join, source), record)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(u.await(ctx, workload.Left, sent[workload.Left]), u.await(ctx, workload.Right, sent[workload.Right]))
}

// trickle publishes records on a fixed schedule, and notes when.
// It waits for no reply, so that a slow server cannot slow the load down.
func (u *userStreams) trickle(ctx context.Context, w workload.Workload, rate int, numbers iter.Seq[int], sent []time.Time) error {
	due := time.Now()
	for n := range numbers {
		due = due.Add(time.Second / time.Duration(rate))
		if early := time.Until(due); early > 0 {
			if err := sleep(ctx, max(early, time.Millisecond)); err != nil {
				return err
			}
		}
		sent[n] = time.Now()
		if _, err := u.js.PublishAsync(workload.UserSubject(u.join, workload.Source(n)), w.AppendRecord(nil, n), jetstream.WithStallWait(patience)); err != nil {
			return err
		}
	}
	return nil
}

func (u *userStreams) state(ctx context.Context, part string) (jetstream.StreamState, error) {
	stream, err := u.js.Stream(ctx, workload.UserStream(u.join, part))
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}

// await returns once one of the streams has so many messages.
func (u *userStreams) await(ctx context.Context, part string, messages int) error {
	return poll(ctx, glanceTime, "stream "+workload.UserStream(u.join, part), func() (int, error) {
		state, err := u.state(ctx, part)
		return int(state.Msgs), err
	}, func(has int) bool { return has >= messages })
}

// checkRows returns when the last row was stored, if the target has the rows expected, one a message.
func (u *userStreams) checkRows(ctx context.Context, rows *workload.Tally) (last time.Time, _ error) {
	for msg, err := range natsx.NewClient(u.js, natsx.Options{}).Scan(ctx, natsx.Span{Stream: u.target(), Filter: ">", To: natsx.Forever - 1}) {
		if err != nil {
			return last, err
		}
		if _, err := rows.Add(msg.Data); err != nil {
			return last, fmt.Errorf("in stream %s: %w", u.target(), err)
		}
		last = msg.Stamp
	}
	return last, rows.Complete()
}
