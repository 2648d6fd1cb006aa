package reader

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// probedStream is a stream of one source, whose messages are delivered only when a test says so.
type probedStream struct {
	Source
	stamps []time.Time
	probes int
}

func (s *probedStream) Extent(context.Context) (source.Extent, error) {
	s.probes++
	return source.Extent{Bounds: natsx.Bounds{First: 1, Last: uint64(len(s.stamps)), Now: time.Now()}, Exclusive: true}, nil
}

func (s *probedStream) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return shardlog.Entry{Seq: seq, Stamp: s.stamps[seq-1]}, nil
}

func (s *probedStream) store() {
	s.stamps = append(s.stamps, time.Now())
	time.Sleep(time.Millisecond)
}

func TestRecordWaitsOnlyForProofThatNoOtherStreamHasAnEarlierOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		undelivered   bool // b has an earlier message, which its consumer does not bring
		routed        []string
		probesOfAAndB [2]int
	}{
		"alone":                {false, []string{"a"}, [2]int{0, 1}},
		"after an earlier one": {true, []string{"b", "a"}, [2]int{0, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				var a, b probedStream
				set := &Set{All: []Reader{streamReader(t, "a", &a), streamReader(t, "b", &b)}}
				if c.undelivered {
					b.store()
				}
				a.store()
				if err := into(t.Context(), set.All[0].incoming, NewSignal())(&shardlog.Entry{Seq: 1, Stamp: a.stamps[0]}); err != nil {
					t.Fatal(err)
				}
				var routed []string
				route := func(ctx context.Context, r Reader) error {
					routed = append(routed, r.Input)
					return r.Take(ctx)
				}
				for set.HasFetched() || set.hasHead() {
					if _, err := set.Merge(t.Context(), time.Now().Add(time.Hour), route); err != nil {
						t.Fatal(err)
					}
				}
				if probes := [2]int{a.probes, b.probes}; !slices.Equal(routed, c.routed) || probes != c.probesOfAAndB {
					t.Errorf("routed %v with %v probes, want %v with %v", routed, probes, c.routed, c.probesOfAAndB)
				}
				if complete := set.Complete(); complete.After(a.stamps[0]) {
					t.Errorf("the inputs count as complete to %v, but a was last seen at %v", complete, a.stamps[0])
				}
			})
		})
	}
}

// streamReader returns a reader at the start of an empty stream.
func streamReader(t *testing.T, input string, stream *probedStream) Reader {
	t.Helper()
	s := &State{Input: input, stream: stream}
	r := Reader{s, &Stream{messageReader{State: s}}}
	if err := r.Seek(t.Context(), shardlog.Cursor{Seq: 1}, shardlog.Cursor{Seq: 1}); err != nil {
		t.Fatal(err)
	}
	stream.probes = 0
	return r
}

func TestQueueKeepsOrderAndLimitsItsBytes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const messages, fitting = 20, 4
		q, data := newQueue(), make([]byte, queueBytes/fitting)
		go func() {
			put := into(t.Context(), q, NewSignal())
			for seq := range uint64(messages) {
				if err := put(&shardlog.Entry{Seq: seq, Data: data}); err != nil {
					return
				}
			}
		}()
		for seq := range uint64(messages) {
			if synctest.Wait(); len(q.gathered) > fitting || !q.ready() {
				t.Fatalf("%d messages have gathered before message %d", len(q.gathered), seq)
			}
			if got := q.pop().Seq; got != seq {
				t.Fatalf("got message %d, want %d", got, seq)
			}
		}
	})
}
