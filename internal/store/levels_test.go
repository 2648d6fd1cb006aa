package store_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAnyServerFollowsFromAnySequence(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub).Connect(t, "")
	shard := open(t, js, pair, provision.Create).Shard(0)
	for range 3 {
		_, err := shard.Tick(t.Context())
		testkit.Must(t, err)
	}
	// This is the consumer as a worker leaves it on 2.12.
	_, err := js.CreateConsumer(t.Context(), "JOIN_j_IN_0", jetstream.ConsumerConfig{
		Durable: "worker", AckPolicy: jetstream.AckExplicitPolicy, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: 3,
	})
	testkit.Must(t, err)
	for _, from := range []uint64{2, 1, 3, 4} {
		deliveries, stop, err := shard.Follow(t.Context(), from)
		testkit.Must(t, err)
		if from == 4 {
			_, err := shard.Tick(t.Context())
			testkit.Must(t, err)
		}
		if d := <-deliveries; d.Seq != from {
			t.Errorf("the first delivery from %d is %d", from, d.Seq)
		}
		stop()
	}
}

func TestAnyServerSearchesByTimeAmongDeletedMessages(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub).Connect(t, "")
	shard := open(t, js, pair, provision.Create).Shard(0)
	log, err := js.Stream(t.Context(), "JOIN_j_IN_0")
	testkit.Must(t, err)
	var stamps []time.Time
	for range 9 {
		seq, err := shard.Tick(t.Context())
		testkit.Must(t, err)
		e, err := shard.Next(t.Context(), seq)
		testkit.Must(t, err)
		stamps = append(stamps, e.Stamp)
	}
	for _, seq := range []uint64{3, 5, 6, 9} {
		testkit.Must(t, log.DeleteMsg(t.Context(), seq))
	}
	for i, want := range []uint64{1, 2, 4, 4, 7, 7, 7, 8, 0} {
		if e, err := shard.Since(t.Context(), stamps[i]); e.Seq != want || err != nil && !errors.Is(err, natsx.ErrNotFound) {
			t.Errorf("the first entry since the time of %d is %d (%v), want %d", i+1, e.Seq, err, want)
		}
	}
}

func TestAnyServerListsKeysWhileTheyAreWritten(t *testing.T) {
	t.Parallel()
	s := open(t, testkit.Start(t, hub).Connect(t, ""), pair, provision.Create)
	_, err := s.Bucket.PutKey(t.Context(), "fleet.a", nil)
	testkit.Must(t, err)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			for range 100 {
				if _, err := s.Bucket.PutKey(t.Context(), "shard.0", nil); err != nil {
					return err
				}
				ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
				keys, err := s.Bucket.Keys(ctx, "fleet.>", 0)
				if cancel(); err != nil || len(keys) != 1 || keys["fleet.a"].Seq == 0 {
					return errors.Join(err, fmt.Errorf("got the keys %v, want fleet.a", keys))
				}
			}
			return nil
		})
	}
	testkit.Must(t, group.Wait())
}

func TestAnyServerRefusesABatchWithOneStaleMark(t *testing.T) {
	t.Parallel()
	s := open(t, testkit.Start(t, hub).Connect(t, ""), pair, provision.Create)
	commit := func(first, second uint64) (uint64, error) {
		m := mark.Blank(s.Spec)
		return s.Output.Commit(t.Context(), []*nats.Msg{nats.NewMsg("join.j.out.0")},
			[]output.Claim{{Shard: 0, Previous: first, Mark: m}, {Shard: 1, Previous: second, Mark: m}})
	}
	last, err := commit(0, 0)
	testkit.Must(t, err)
	for _, stale := range [][2]uint64{{0, last}, {last - 1, 0}} {
		if _, err := commit(stale[0], stale[1]); !errors.Is(err, natsx.ErrConflict) {
			t.Errorf("a commit after the marks %v gave %v, want a conflict", stale, err)
		}
	}
	_, err = commit(last-1, last)
	testkit.Must(t, err)
	info, err := s.NATS.Stream("JOIN_j_OUT").Info(t.Context())
	testkit.Must(t, err)
	if info.State.Msgs != 4 {
		t.Errorf("the output has %d messages, want two rows and two marks", info.State.Msgs)
	}
}

func TestServerIsJudgedByItsAPILevel(t *testing.T) {
	t.Parallel()
	nc, err := nats.Connect(testkit.Start(t, "").Address)
	testkit.Must(t, err)
	defer nc.Close()
	js, err := jetstream.NewWithDomain(nc, "old")
	testkit.Must(t, err)
	_, err = nc.Subscribe("$JS.old.API.INFO", func(msg *nats.Msg) { _ = msg.Respond([]byte(`{"api":{"level":1}}`)) })
	testkit.Must(t, err)
	refused(t, js, pair, "too old: it has API level 1", "2.12 or later")
}
