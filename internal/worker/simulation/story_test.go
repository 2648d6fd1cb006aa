package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

const joinName = "sim"

// families are files that may follow one another in the life of a join.
var families = [][]string{
	{
		"timeout: 1s\nretries: 2",
		"timeout: 700ms\nretries: 1\nkeep: 1s\nselect: [k, 'b:id']",
		"timeout: 3s\nretries: 0\nkeep: 5s\nduplicates: replace\noutput: {pack: 7}",
	},
	{
		"match: all\ntimeout: 2s",
		"match: all\ntimeout: 1s\nkeep: 1s\nselect: ['a:id as a', 'b:id as b']",
		"match: all\ntimeout: 3s\nmax_waiting: 8KB\noutput: {pack: 7}",
	},
	{
		"match: collect\ntimeout: 2s",
		"match: collect\ntimeout: 1s\nkeep: 1s\nselect: [k, 'b:id']",
	},
	{
		ownTimes + "timeout: 1s\nretries: 1\nlateness: 500ms\nidle: 3s",
		ownTimes + "timeout: 2s\nretries: 0\nlateness: 0\nidle: 1s\nkeep: 1s",
	},
	{
		ownTimes + "match: all\ntimeout: 2s\nlateness: 1s\nidle: 2s",
		ownTimes + "match: all\ntimeout: 1s\nlateness: 200ms\nidle: 5s\nkeep: 1s\noutput: {pack: 7}",
	},
	{
		ownSubjects + "timeout: 3s\nretries: 1",
		ownSubjects + "timeout: 4s\nretries: 0\nkeep: 1s\noutput: {pack: 7}",
	},
	{
		"sources: {a: {from: own.a, time: t}, b: {from: own.b, time: t}}\nmatch: collect\ntimeout: 4s\nidle: 3s",
		"sources: {a: {from: own.a, time: t}, b: {from: own.b, time: t}}\nmatch: collect\ntimeout: 3s\nidle: 2s\nkeep: 1s",
	},
}

// unrouted is how many of the families, from the first, have no from.
const unrouted = 5

const ownTimes = "sources: {a: {time: t}, b: {time: t, optional: true}}\n"

func parseSpecs(t *testing.T, settings ...string) (specs []*spec.Spec) {
	for _, own := range settings {
		if !strings.Contains(own, "sources:") {
			own += "\nsources: {a: {}, b: {}}"
		}
		join, err := joinfile.Parse(fmt.Appendf(nil, "name: %s\nshards: %d\nkey: k\n%s", joinName, shards, own))
		if err != nil {
			t.Fatal(err)
		}
		specs = append(specs, join)
	}
	return specs
}

// story is what happens to a world, told from one goroutine.
type story struct {
	*world
	random    *rand.Rand
	specs     []*spec.Spec
	processes []*process
	records   int
	alsoJudge func() // nil for nothing more
}

func newStory(t *testing.T, seed uint64) *story {
	return &story{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), specs: parseSpecs(t, families[seed%uint64(len(families))]...)}
}

func (s *story) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

func (s *story) hire(join int, f fate) *process {
	p := s.newProcess(s.specs[join], f, s.random.Uint64()).start()
	s.processes = append(s.processes, p)
	return p
}

func shardOf(key int) int { return subjects.Shard(shards, strconv.Itoa(key)) }

// record is mostly dated a little before it is published, and now and then long before or ahead.
func (s *story) record(key int) string {
	s.records++
	age := s.upTo(time.Second)
	if s.random.IntN(8) == 0 {
		age = s.upTo(30*time.Second) - 10*time.Second
	}
	return fmt.Sprintf(`{"k":%d,"id":%d,"t":%d}`, key, s.records, time.Now().Add(-age).UnixMilli())
}

func (s *story) publish(shard int, source string, records ...string) {
	e := shardlog.Entry{Subject: subjects.In(joinName, shard, source), Data: []byte(strings.Join(records, "\n"))}
	if len(records) > 1 {
		e.Header = map[string][]string{shardlog.ContentType: {shardlog.Packed}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.specs[0].Routed() {
		s.append(shard, e)
		return
	}
	if e.Subject = "own." + source; s.random.IntN(4) == 0 {
		s.produce(shardlog.Entry{Subject: "own.other"})
	}
	s.produce(e)
}

// trickle publishes n messages over a time. Some are packed, and some of their
// records are unreadable or on the wrong shard.
func (s *story) trickle(n int, over time.Duration) {
	const keys = 12
	for range n {
		key := s.random.IntN(keys)
		records := []string{s.record(key)}
		for s.random.IntN(4) == 0 {
			records = append(records, []string{s.record(s.random.IntN(keys)), "not JSON"}[s.random.IntN(2)])
		}
		s.publish(shardOf(key), []string{"a", "b"}[s.random.IntN(2)], records...)
		time.Sleep(over / time.Duration(n))
	}
}

// flood publishes an entry that comes to more outcomes than a batch holds.
func (s *story) flood(shard int) {
	key := 1000 + s.records
	for shardOf(key) != shard {
		key++
	}
	anchors, partners := 1200, 1
	if s.specs[0].Match == spec.MatchAll {
		anchors, partners = 40, 30
	}
	for i, n := range []int{anchors, partners} {
		records := make([]string, n)
		for j := range records {
			records[j] = s.record(key)
		}
		s.publish(shard, []string{"a", "b"}[i], records...)
	}
}

// inspect replays a shard from the side, which must work whatever its owners do.
func (s *story) inspect() {
	number := s.random.IntN(shards)
	p := s.newProcess(s.specs[0], fate{}, s.random.Uint64())
	defer p.crash()
	stored := replay.Shard{Spec: p.join, Number: number, Storage: p.shard(number).Storage, Resources: p.resources}
	if _, err := stored.Inspect(context.Background(), func(*mark.Mark, operator.Operator) error { return nil }); err != nil {
		s.t.Errorf("replaying shard %d: %v", number, err)
	}
}

// rescuer returns the work of a janitor, which trims a shard from the side.
func (s *story) rescuer(f fate) func() {
	number := s.random.IntN(shards)
	p := s.newProcess(s.specs[1], f, s.random.Uint64())
	s.processes = append(s.processes, p)
	return func() {
		_, _, _ = p.shard(number).Rescue(p.alive, p, func(int64) bool { return false }) // it may fail, and must do no harm
	}
}

func (s *story) awaitSettled() {
	for range 600 {
		time.Sleep(time.Second)
		s.mu.Lock()
		settled := !slices.ContainsFunc(s.shards, func(state *shardState) bool { return !state.settled() || state.mark.Snapshot.Name == "" })
		settled = settled && s.routed(s.specs[0])
		s.mu.Unlock()
		if settled {
			return
		}
	}
	s.t.Error("the shards do not settle")
}

// finish has one last worker, to whom nothing happens, settle what is left.
func (s *story) finish() {
	for _, p := range s.processes {
		p.crash()
	}
	last := s.hire(s.random.IntN(len(s.specs)), fate{})
	s.awaitSettled()
	last.handOver()
	if s.running.Wait(); s.memory < plenty {
		s.judgeFiles()
	}
	if !s.t.Failed() {
		s.judge()
	}
	if s.specs[0].Routed() {
		s.judgeRouter(s.specs[0])
	}
	if s.alsoJudge != nil {
		s.alsoJudge()
	}
}
