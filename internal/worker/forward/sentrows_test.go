package forward

import (
	"context"
	"encoding/binary"
	"iter"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// storedRows is a target that only has messages to read.
type storedRows struct {
	Target
	messages []*shardlog.Entry
	reads    int
}

func (s *storedRows) Stored(_ context.Context, after forwarding.Target, _ time.Time) iter.Seq2[*shardlog.Entry, error] {
	s.reads++
	return func(yield func(*shardlog.Entry, error) bool) {
		for _, e := range s.messages[after.Seq:] {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func TestSentRowsNeedNotFitInMemory(t *testing.T) {
	t.Parallel()
	const rows, pack, pageSize, began = 3000, 3, 100, 7
	fingerprint := func(due int) (f forwarding.Fingerprint) {
		binary.BigEndian.PutUint64(f[:], uint64(due))
		return f
	}
	shardOf := func(due int) int { return (due - 1) / pack % 2 }
	target := &storedRows{}
	for last := pack; last <= rows; last += pack {
		label := forwarding.Label{Began: began, Shard: shardOf(last), Due: int64(last)}
		header := nats.Header{nats.MsgIdHdr: {"j.7.id"}, forwarding.LabelHeader: {label.Encode(true)}}
		header.Set(forwarding.FingerprintsHeader, string(forwarding.AppendFingerprints(nil, fingerprint(last-2), fingerprint(last-1), fingerprint(last))))
		target.messages = append(target.messages, &shardlog.Entry{Seq: uint64(len(target.messages) + 1), Header: header})
	}
	sent := &sentRows{config: &Config{Spec: &spec.Spec{Name: "j", Shards: 2}, Target: target}, began: began, pageSize: pageSize, mostHeld: 3}
	if err := sent.index(t.Context(), &forwarding.Remake{Targets: []forwarding.Target{{}}}); err != nil {
		t.Fatal(err)
	}
	for shard := range 2 { // one makes all its rows before the other starts
		for due := 1; due <= rows+10; due++ {
			if shardOf(due) != shard {
				continue
			}
			if has, err := sent.has(t.Context(), fingerprint(due), shard, int64(due)); err != nil || has != (due <= rows) {
				t.Fatalf("row %d: got %t and %v", due, has, err)
			}
		}
	}
	held := 0
	for _, p := range sent.pages {
		held += len(p.fingerprints)
	}
	if held > 3*(pageSize+pack) || target.reads > 1+2*len(sent.pages) {
		t.Errorf("it holds %d fingerprints, and has read the target %d times for %d pages", held, target.reads, len(sent.pages))
	}
}

func TestRemakeOutlastsTheIdleTimeOfAJoinThatIsRead(t *testing.T) {
	t.Parallel()
	own := &spec.Spec{Sources: []spec.Source{{Time: "t", From: spec.From{Join: "first"}}}}
	first := &spec.Spec{Sources: []spec.Source{{Time: "t"}}, Idle: time.Hour}
	a := attempt{Config: Config{Spec: own, OtherJoin: func(context.Context, string) (*spec.Spec, error) { return first, nil }}, progress: &progress{}}
	a.progress.expectRemade(0, 0, nil, time.Time{})
	if err := a.learnIdleRead(t.Context()); err != nil || !a.mayBeRemade(0, time.Unix(3600, 0)) || a.mayBeRemade(0, time.Unix(7200, 0)) {
		t.Errorf("the drift is %v, error %v", time.Duration(a.drift()), err)
	}
}
