package simulation_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

var stride = flag.Uint64("stride", 8, "crash a growth at one step in so many; 1 tries every step")

// The timeout is far shorter than a crash or a freeze lasts, so a shard whose time runs ahead of
// its records times them out.
const growthSettings = "timeout: 500ms\nretries: 0\nkeep: 2s\nselect: [k, 'a:n as a', 'b:n as b', 't:n as t']\n"

var growthFiles = map[string]string{
	"fed":    growthSettings + "tables: {t: {key: name, by: 'a:name'}}",
	"routed": growthSettings + ownSubjects + "tables: {t: {from: own.t, key: name, by: 'a:name'}}",
}

// party is the jobs that a process has.
type party struct {
	owns   func(shard int) bool
	routes bool
}

var (
	parents  = party{owns: func(n int) bool { return n < shards }}
	children = party{owns: func(n int) bool { return n >= shards }}
	routing  = party{owns: func(int) bool { return false }, routes: true}
	everyone = party{owns: func(int) bool { return true }, routes: true}
)

// growthStory is a story in which the join grows. It knows what output its input calls for.
type growthStory struct {
	*story
	growths []names.Growth // as stored; guarded by the world's mutex

	version int      // of the table's one key that rows look up
	changes []string // all of the table's
	waiting map[int]string
	rows    map[int][]string // that are due, by key
	lonely  int              // records that never get a partner
}

func simulateGrowth(t *testing.T, name, file string, seed uint64, tell func(*growthStory)) (passed bool) {
	return t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &growthStory{story: newStory(t, seed), waiting: map[int]string{}, rows: map[int][]string{}}
			s.specs = parseSpecs(t, file)
			s.changeTable(1)
			tell(s)
			s.finish()
		})
	})
}

// topology needs the mutex held.
func (s *growthStory) topology() names.Topology {
	return names.NewTopology(joinName, len(s.shards)).After(slices.Clone(s.growths))
}

// producersNumber returns the number of shards that feeders hash by. It finishes a growth, if that is due.
func (s *growthStory) producersNumber() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g, growing := s.topology().Unfinished(); growing && !slices.ContainsFunc(s.shards[:g.From], func(p *shardState) bool { return p.mark.Shards < g.To }) {
		s.growths[len(s.growths)-1].Finished = time.Now()
	}
	return s.topology().ForProducers()
}

// grow doubles the shards, unless worker apply would refuse.
func (s *growthStory) grow() {
	settled := s.producersNumber()
	s.mu.Lock()
	defer s.mu.Unlock()
	if settled < len(s.shards) || slices.ContainsFunc(s.shards, func(p *shardState) bool { return p.mark.Snapshot.Name == "" }) {
		return
	}
	g := names.Growth{From: settled, To: 2 * settled, First: uint64(settled) * 1e9}
	for s.growths = append(s.growths, g); len(s.shards) < g.To; {
		s.shards = append(s.shards, newShardState(g.First))
	}
}

// hire starts a process with the topology of the moment, which it keeps.
func (s *growthStory) hire(jobs party, f fate) *process {
	s.mu.Lock()
	topology, logs := s.topology(), slices.Clone(s.shards)
	s.mu.Unlock()
	p := s.newProcess(spec.WithShards(s.specs[0], topology.Count()), f, s.random.Uint64())
	s.processes = append(s.processes, p)
	quiet, storageOf := slog.New(slog.DiscardHandler), func(n int) *storage { return &storage{p, logs[n], n} }
	committer := p.newCommitter(p)
	routes := router.Config{Spec: p.join, Topology: topology, Output: knownMarks{p}, MaxMessage: 8 << 10, Logger: quiet}
	var work sync.WaitGroup
	for n := range topology.Count() {
		config := shard.Config{
			Shard: shard.Shard{Spec: p.join, Number: n, Storage: storageOf(n), Resources: p.resources}, Committer: committer, MaxMessage: 8 << 10, Logger: quiet,
			Topology: topology, Sibling: func(n int) shard.Storage { return storageOf(n) },
		}
		if routes.Shards = append(routes.Shards, storageOf(n)); jobs.owns(n) {
			work.Go(func() { p.persist(func() error { return shard.Own(p.alive, p.stop, config) }) })
		}
	}
	for _, input := range spec.Inputs(p.join) {
		routes.Origins = append(routes.Origins, bucket.Origin{Stream: "OWN", Start: 1})
		routes.Sources = append(routes.Sources, &userStream{p, &p.userStream, input.From.Subject})
	}
	if jobs.routes && p.join.Routed() {
		work.Go(func() { p.persist(func() error { return router.Run(p.alive, p.stop, routes) }) })
	}
	s.running.Go(func() { committer.Run(p.alive) })
	s.running.Go(func() {
		work.Wait()
		p.crash()
	})
	return p
}

// knownMarks hides the marks of shards that a stale process does not know of, as the output stream does.
type knownMarks struct{ *process }

func (k knownMarks) NextMark(ctx context.Context, seq uint64) (output.Marked, error) {
	next, err := k.process.NextMark(ctx, seq)
	if err == nil && next.Shard >= k.join.Shards {
		return output.Marked{Seq: next.Seq}, mark.ErrUnreadable
	}
	return next, err
}

// send publishes records to some shards or, with from, to the user's stream.
func (s *growthStory) send(source string, header map[string][]string, to []int, records ...string) {
	time.Sleep(time.Millisecond) // so that the order of all messages is known
	e := shardlog.Entry{Subject: "own." + source, Header: header, Data: []byte(strings.Join(records, "\n"))}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.specs[0].Routed() {
		s.produce(e)
		return
	}
	for _, n := range to {
		e.Subject = names.In(joinName, n, source)
		s.append(n, e)
	}
}

// anyNumber returns the number of shards of some producer: the first, or the one that feeders go by.
func (s *growthStory) anyNumber() int { return []int{shards, s.producersNumber()}[s.random.IntN(2)] }

// changeTable publishes a message of changes to the copied table.
func (s *growthStory) changeTable(count int) {
	number := s.anyNumber()
	for range count {
		s.version++
		s.changes = append(s.changes, fmt.Sprintf(`{"name":"x","n":%d,"pad":%q}`, s.version, strings.Repeat("-", 1500)))
	}
	var all []int
	for n := range number {
		all = append(all, n)
	}
	s.send("t", map[string][]string{shardlog.ShardsHeader: {strconv.Itoa(number)}}, all, s.changes[len(s.changes)-count:]...)
}

func (s *growthStory) sendRecord(source string, key int) (n int) {
	s.records++
	s.send(source, nil, []int{names.Shard(s.anyNumber(), strconv.Itoa(key))}, fmt.Sprintf(`{"k":%d,"n":%d,"name":"x"}`, key, s.records))
	return s.records
}

// flow publishes for a time. Each key always has a record that waits, except once it is over.
func (s *growthStory) flow(d time.Duration) {
	const keys, pause = 8, 200 * time.Millisecond
	for range d / pause {
		s.changeTable(1 + 5*s.random.IntN(2))
		s.completePairs()
		for key := range keys {
			s.waiting[key] = fmt.Sprintf(`{"k":%d,"a":%d`, key, s.sendRecord("a", key))
		}
		s.sendLonely()
		time.Sleep(pause)
	}
}

func (s *growthStory) sendLonely() {
	s.lonely++
	s.sendRecord("b", 100+s.lonely)
}

func (s *growthStory) completePairs() {
	for _, key := range slices.Sorted(maps.Keys(s.waiting)) {
		s.rows[key] = append(s.rows[key], fmt.Sprintf(`%s,"b":%d,"t":%d}`, s.waiting[key], s.sendRecord("b", key), s.version))
	}
	clear(s.waiting)
}

// finish has one last worker, to whom nothing happens, settle what is left.
func (s *growthStory) finish() {
	s.completePairs()
	for _, p := range s.processes {
		p.crash()
	}
	last := s.hire(everyone, fate{})
	for waited := 0; waited < 300 && !s.settled(); waited++ {
		time.Sleep(200 * time.Millisecond)
	}
	last.handOver()
	s.running.Wait()
	if !s.settled() {
		s.t.Error("the shards do not settle")
	}
	s.judgeGrowth()
}

func (s *growthStory) settled() bool {
	number := s.producersNumber()
	s.mu.Lock()
	defer s.mu.Unlock()
	var in, waiting uint64
	for _, state := range s.shards {
		for _, source := range state.mark.Counts.Sources {
			in, waiting = in+source.In, waiting+source.Waiting()
		}
	}
	return number == len(s.shards) && in >= uint64(s.records) && waiting == 0
}

func (s *growthStory) judgeGrowth() {
	var stored []shardlog.Entry
	var in, letters int
	for _, state := range s.shards {
		stored = append(stored, state.rows...)
		for _, source := range state.mark.Counts.Sources {
			in += int(source.In)
		}
		for _, line := range state.output {
			if strings.HasPrefix(line, "timeout letter") {
				letters++
			} else if line[0] != '{' {
				s.t.Errorf("there is a %s", line)
			}
		}
	}
	if in != s.records || letters != s.lonely {
		s.t.Errorf("%d records are counted and %d have timed out, want %d and %d", in, letters, s.records, s.lonely)
	}
	slices.SortFunc(stored, func(a, b shardlog.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	got := map[int][]string{}
	for _, e := range stored {
		for row := range strings.FieldsSeq(string(e.Data)) {
			key := int(row[len(`{"k":`)] - '0')
			got[key] = append(got[key], row)
		}
	}
	for key, want := range s.rows {
		if !slices.Equal(got[key], want) {
			s.t.Errorf("key %d has the rows\n%s\nwant\n%s", key, got[key], want)
		}
	}
	for n := range s.shards {
		if got := s.changesSentTo(n, len(s.shards)); s.specs[0].Routed() && !slices.Equal(got, s.changes[:min(len(got), len(s.changes))]) {
			s.t.Errorf("shard %d and its ancestors were sent %d changes, want each of %d once and in order", n, len(got), len(s.changes))
		}
	}
}

// changesSentTo returns the table's changes that the router has sent a shard while the join had no more
// than some shards, after those that the shard's ancestors had been sent.
func (s *growthStory) changesSentTo(n, most int) (changes []string) {
	if parent, g, isChild := s.topology().Parent(n); isChild {
		changes = s.changesSentTo(parent, g.From)
	}
	for _, e := range s.shards[n].log {
		label, items, _ := shardlog.ReadItems(&e) // a tick has neither
		for _, item := range items {
			if item.Source == "t" && label.Shards <= most {
				changes = append(changes, string(item.Data))
			}
		}
	}
	return changes
}

// TestGrowthSurvivesACrashAtEveryStep kills each party at each step in turn, from its start with the
// new number of shards until the growth is finished. Its successor comes after the timeout.
// By default the seed picks a part of the steps.
func TestGrowthSurvivesACrashAtEveryStep(t *testing.T) {
	seed, parties := pickSeed(t), map[string]party{"parents": parents, "children": children, "router": routing}
	for kind, file := range growthFiles {
		for victim, jobs := range parties {
			for step, reached, passed := 1+int(seed%*stride), true, true; reached && passed; step += int(*stride) {
				passed = simulateGrowth(t, fmt.Sprint(kind, "-", victim, step), file, seed, func(s *growthStory) {
					predecessor := s.hire(everyone, fate{})
					s.flow(400 * time.Millisecond)
					s.grow()
					predecessor.crash()
					p := s.hire(jobs, fate{crashAt: step})
					for name, others := range parties {
						if name != victim {
							s.hire(others, fate{})
						}
					}
					for s.flow(200 * time.Millisecond); p.alive.Err() == nil && s.producersNumber() == shards; {
						s.flow(200 * time.Millisecond)
					}
					s.mu.Lock()
					reached = p.steps >= step
					s.mu.Unlock()
					s.flow(800 * time.Millisecond)
				})
			}
		}
	}
}

// TestGrowthInAStorm grows twice among workers that crash, freeze and keep an old number of shards,
// on a network that loses, delays and repeats, and on storage that fills in mid-batch.
func TestGrowthInAStorm(t *testing.T) {
	first := pickSeed(t)
	for seed := first; seed < first+*seeds/4; seed++ {
		for kind, file := range growthFiles {
			simulateGrowth(t, fmt.Sprint(kind, seed), file, seed, func(s *growthStory) {
				crew := []*process{s.hire(everyone, fate{})}
				s.flow(time.Second)
				luck := fate{mishaps: []float64{0, 0.002, 0.01}[s.random.IntN(3)], tears: []float64{0, 0.2}[s.random.IntN(2)]}
				for range 16 {
					if len(s.shards) < 8 {
						s.grow()
					}
					crew = slices.DeleteFunc(crew, func(p *process) bool { return p.alive.Err() != nil })
					switch dice := s.random.IntN(6); {
					case len(crew) == 0 || dice < 2 || crew[len(crew)-1].join.Shards < len(s.shards):
						luck.crashAt = s.random.IntN(4000)
						crew = append(crew, s.hire([]party{everyone, everyone, parents, children}[s.random.IntN(4)], luck))
					case dice < 4:
						s.running.Go(crew[0].handOver)
						crew = crew[1:]
					case dice < 5:
						crew[0].freeze(s.upTo(longFreeze))
					}
					s.flow(s.upTo(2 * time.Second))
				}
			})
		}
	}
}

// TestChildrenTakeTheirShareOfColdState crashes the workers at any step of a growth in which the parents
// have files. Each shard can read only the files that were stored for it.
func TestChildrenTakeTheirShareOfColdState(t *testing.T) {
	first := pickSeed(t)
	for seed := first; seed < first+*seeds/7; seed++ {
		for kind, file := range growthFiles {
			simulateGrowth(t, fmt.Sprint(kind, seed), file, seed, func(s *growthStory) {
				s.memory = 16_000
				predecessor := s.hire(everyone, fate{})
				s.flow(200 * time.Millisecond)
				s.completePairs()
				for range 200 {
					s.sendLonely()
				}
				s.grow()
				predecessor.handOver()
				s.hire(everyone, fate{crashAt: 1 + s.random.IntN(600)})
				s.flow(600 * time.Millisecond)
				s.mu.Lock()
				defer s.mu.Unlock()
				if len(s.shards) == shards || s.shards[0].chunksPut+s.shards[1].chunksPut == 0 {
					s.t.Error("the join has not grown, or its parents had no files")
				}
			})
		}
	}
}
