package simulation_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

// Rows of any key, and so of either shard, have the same group.
const forwardedRows = "timeout: 3s\ncompute: {group: a.id % 3}\nselect: [k, 'a:id as a', 'b:id as b', group]\n"

// forwardedFiles are joins with output.subject. The first three have no from, and the others are the same with it.
var forwardedFiles = []string{
	forwardedRows + "match: all\noutput: {subject: 'rows.{group}'}",
	forwardedRows + "match: all\noutput: {subject: rows, pack: 3}",
	forwardedRows + "retries: 0\noutput: {subject: '$KV.LAST.{group}'}",
	forwardedRows + ownSubjects + "match: all\noutput: {subject: 'rows.{group}'}",
	forwardedRows + ownSubjects + "match: all\noutput: {subject: rows, pack: 3}",
	forwardedRows + ownSubjects + "retries: 0\noutput: {subject: '$KV.LAST.{group}'}",
}

// forwardedStory is one whose workers also run the forwarder.
type forwardedStory struct {
	*story
	forwardedWorld
}

// simulateForwarding is simulate for one of the files. It also judges the target.
func simulateForwarding(t *testing.T, name string, seed uint64, file int, tell func(*forwardedStory)) (passed bool) {
	return simulate(t, name, seed, func(s *story) {
		s.specs = parseSpecs(s.t, forwardedFiles[file])
		f := &forwardedStory{story: s}
		tell(f)
		for _, p := range s.processes {
			p.crash()
		}
		last := f.hire(fate{})
		s.awaitSettled()
		last.handOver()
		s.alsoJudge = f.judgeTarget
	})
}

// hire starts a worker that owns every shard, the router and the forwarder.
func (s *forwardedStory) hire(f fate) *process {
	p, logger := s.newProcess(s.specs[0], f, s.random.Uint64()), slog.New(slog.DiscardHandler)
	s.processes = append(s.processes, p)
	template, _ := subject.Parse(p.join.Output.Subject) // it has been checked
	committer := p.newCommitter(keptOutput{p, &s.forwardedWorld})
	var jobs sync.WaitGroup
	for n := range shards {
		jobs.Go(func() { p.own(n, committer) })
	}
	if p.join.Routed() {
		jobs.Go(p.route)
	}
	latest := forward.NewLatestTimes()
	for _, lane := range forwarding.Rows.Lanes(spec.TopologyOf(p.join)) {
		config := forward.Config{
			Spec: p.join, Lane: lane, Template: template, Latest: latest, Logger: logger,
			Outbox: outbox{p, &s.forwardedWorld, lane}, Target: targetStream{p, &s.forwardedWorld},
		}
		jobs.Go(func() { p.persist(func() error { return forward.Run(p.alive, p.stop, config) }) })
	}
	p.running.Go(func() { committer.Run(p.alive) })
	p.running.Go(func() {
		jobs.Wait()
		p.crash()
	})
	return p
}

// pairs publishes so many pairs of a few keys, each record at a time of its own.
func (s *forwardedStory) pairs(n int, over time.Duration) {
	for range n {
		key := s.random.IntN(4)
		for _, source := range []string{"a", "b"} {
			s.publish(shardOf(key), source, s.record(key))
			time.Sleep(over / time.Duration(2*n))
		}
	}
}

type forwardedRow struct{ K, A, B, Group int }

func (s *forwardedStory) parse(text []byte) (row forwardedRow) {
	if err := json.Unmarshal(text, &row); err != nil {
		s.t.Error(err)
	}
	return row
}

// judgeTarget compares the target with the rows that the shards have stored.
func (s *forwardedStory) judgeTarget() {
	var made, held []forwardedRow
	for _, shard := range s.shards {
		for _, line := range shard.output {
			if line[0] == '{' {
				made = append(made, s.parse([]byte(line)))
			}
		}
	}
	for _, e := range s.held() {
		for line := range bytes.Lines(e.Data) {
			held = append(held, s.parse(line))
		}
	}
	var sent uint64
	for lane, stored := range s.progress {
		if p, err := forwarding.Decode(stored, shards); err != nil || p.Expired+p.Refused > 0 || p.Remake != nil {
			s.t.Errorf("the progress of lane %d is %+v (error: %v)", lane, p, err)
		} else {
			sent += p.Sent
		}
	}
	if len(made) == 0 || sent != uint64(len(made)) {
		s.t.Errorf("%d rows were made, and %d count as sent", len(made), sent)
	}
	want, order := made, func(a, b forwardedRow) int { return a.K - b.K } // one key's rows stay in their order
	if _, inBucket := names.BucketKey(s.specs[0].Output.Subject); inBucket {
		want, order = lastOfEachGroup(made), func(a, b forwardedRow) int { return a.Group - b.Group }
	}
	slices.SortStableFunc(want, order)
	if slices.SortStableFunc(held, order); !slices.Equal(held, want) {
		s.t.Errorf("the target has\n%v\nwant\n%v", held, want)
	}
}

// lastOfEachGroup goes by the records' ids, which count them as they are published.
func lastOfEachGroup(rows []forwardedRow) []forwardedRow {
	last := map[int]forwardedRow{}
	for _, row := range slices.SortedFunc(slices.Values(rows), func(a, b forwardedRow) int { return cmp.Compare(max(a.A, a.B), max(b.A, b.B)) }) {
		last[row.Group] = row
	}
	return slices.Collect(maps.Values(last))
}

// TestForwarderCrashesAtEveryStep kills a worker at each step in turn of a life in which it
// finds a backlog and rows in doubt, makes and forwards more, and hands over. The target
// has no duplicate window.
func TestForwarderCrashesAtEveryStep(t *testing.T) {
	t.Parallel()
	seed := pickSeed(t)
	for _, file := range []int{int(seed % 3), 3 + int((seed+1)%3)} {
		for step, reached, passed := 1, true, true; reached && passed; step++ {
			passed = simulateForwarding(t, fmt.Sprint("file ", file, " step ", step), seed, file, func(s *forwardedStory) {
				predecessor := s.hire(fate{})
				s.pairs(2, 200*time.Millisecond)
				predecessor.crash()
				s.pairs(5, 100*time.Millisecond)

				p := s.hire(fate{crashAt: step})
				s.pairs(2, 300*time.Millisecond)
				p.handOver()
				s.mu.Lock()
				defer s.mu.Unlock()
				reached = p.steps >= step
			})
		}
	}
}

// TestForwardersInAStorm has several at once, which crash and freeze, on a network that loses
// and delays and on storage that tears batches. A message that comes late needs the duplicate window.
func TestForwardersInAStorm(t *testing.T) {
	t.Parallel()
	first := pickSeed(t)
	for seed, passed := first, true; seed < first+*seeds && passed; seed++ {
		passed = simulateForwarding(t, strconv.FormatUint(seed, 10), seed, int(seed%uint64(len(forwardedFiles))), func(s *forwardedStory) {
			s.window = 2 * time.Minute
			mishaps, tears := []float64{0, 0.005, 0.03}[s.random.IntN(3)], []float64{0, 0.2}[s.random.IntN(2)]
			var newest *process
			for range 15 {
				switch dice := s.random.IntN(6); {
				case newest == nil || newest.alive.Err() != nil || dice == 0:
					newest = s.hire(fate{crashAt: s.random.IntN(600), mishaps: mishaps, tears: tears})
				case dice == 1:
					newest.freeze(s.upTo(longFreeze))
					newest = nil
				}
				s.pairs(3, time.Millisecond+s.upTo(2*time.Second))
			}
		})
	}
}
