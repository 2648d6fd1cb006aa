package simulation_test

import (
	"bytes"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
)

// leaveAsRelease stores what an owner of an earlier version could have left of a shard's
// log: a mark within some entry, and torn rows and dead letters after it.
func (s *story) leaveAsRelease(number int, version version.Number) {
	own, join := s.shards[number], s.specs[0]
	m := mark.Blank(join)
	m.Version, m.Epoch, m.Owner, m.Snapshot.Name = version, 1, "release", names.Snapshot(number, 1, 1)
	committed, torn := s.random.IntN(60), s.random.IntN(4)
	var messages []*nats.Msg
	core, err := match.NewAt(version, join, number, cold.None, func(o *operator.Outcome) bool {
		m.Done, m.Hash = m.Done+1, report.Hash(m.Hash, o)
		report.Tally(&m.Counts, o)
		switch o.Kind {
		case operator.Row:
			row, _ := o.AppendRow(nil, 1<<20) // every row here fits
			messages = append(messages, &nats.Msg{Subject: names.Out(joinName, number), Data: row})
		case operator.Dead:
			l := report.RecordLetter(o, number)
			data, _ := l.Encode(1 << 20) // and so does every letter
			messages = append(messages, &nats.Msg{Subject: l.Destination(joinName), Data: data})
		}
		if committed--; committed >= 0 {
			_, _ = s.commit(messages, []output.Claim{{Shard: number, Previous: own.markSeq, Mark: m.Clone()}}, math.MaxInt) // no one else commits
			messages = nil
		}
		return committed+torn >= 0
	})
	testkit.Must(s.t, err)
	line, err := m.Encode()
	testkit.Must(s.t, err)
	snapshot := bytes.NewBuffer(append(line, '\n'))
	testkit.Must(s.t, core.Snapshot(snapshot))
	own.snapshots[m.Snapshot.Name] = snapshot.Bytes()
	_, _ = s.commit(nil, []output.Claim{{Shard: number, Mark: m.Clone()}}, 1) // no one else commits

	decoder := shardlog.Decoder{Rules: version}
	for _, e := range own.log {
		m.Hash = m.Hash.Entry(e.Seq, e.Stamp)
		testkit.Must(s.t, decoder.Decode(&e, func(event *shardlog.Event) {
			if event.Record != nil {
				m.Counts.Source(spec.InputIndex(join, event.Record.Source)).In++
			}
			replay.Apply(core, event)
		}))
		m.Seq, m.Done, m.Stamp = e.Seq, 0, e.Stamp
	}
	for _, msg := range messages {
		s.store(msg)
	}
}

// TestUpgradeCrashesAtEveryStep kills a worker at each step in turn of taking over from an earlier version.
func TestUpgradeCrashesAtEveryStep(t *testing.T) {
	seed := unroutedSeed(t)
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		passed = simulate(t, strconv.Itoa(step), seed, func(s *story) {
			s.trickle(40, 4*time.Second)
			s.leaveAsRelease(0, version.First)
			s.leaveAsRelease(1, version.Second)
			p := s.hire(1, fate{crashAt: step})
			s.trickle(2, time.Second)
			p.handOver()
			s.alsoJudge = func() {
				for n, shard := range s.shards {
					if shard.mark.Version != version.Newest {
						s.t.Errorf("shard %d still has version %d", n, shard.mark.Version)
					}
				}
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			reached = p.steps >= step
		})
	}
}
