package simulation_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// chunkSize is so small that the least file has more than one chunk.
const chunkSize = 768

// objectStep counts a step before a request to the object store, and returns the function that counts the step after it.
func (p *process) objectStep() (after func()) {
	step := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.objectSteps++; p.objectSteps == p.crashAtObjectStep {
			p.crash()
		}
	}
	step()
	return step
}

func (s *storage) ChunkSize() int64 { return chunkSize }

func (s *storage) PutFile(ctx context.Context, file string, chunks iter.Seq2[[]byte, error]) error {
	n := 0
	for chunk, err := range chunks {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = s.putChunk(file, n, bytes.Clone(chunk))
		}
		if n++; err != nil {
			return err
		}
	}
	return nil
}

func (s *storage) putChunk(file string, n int, data []byte) error {
	defer s.p.objectStep()()
	_, err := request(s.p, func() (none struct{}, _ error) {
		if n == 0 {
			s.shard.files[file] = map[int][]byte{}
		} else if s.shard.files[file] == nil {
			return none, natsx.ErrConflict
		}
		s.shard.files[file][n] = data
		s.shard.chunksPut++
		return none, nil
	})
	return err
}

func (s *storage) GetChunk(_ context.Context, file string, n int) ([]byte, error) {
	defer s.p.objectStep()()
	chunk, err := request(s.p, func() (*[]byte, error) {
		if chunk, found := s.shard.files[file][n]; found {
			return &chunk, nil
		}
		return nil, natsx.ErrNotFound
	})
	if err != nil {
		return nil, err
	}
	return *chunk, nil
}

func (s *storage) Files(context.Context) ([]string, error) {
	names, err := request(s.p, func() (*[]string, error) { return new(slices.Sorted(maps.Keys(s.shard.files))), nil })
	if err != nil {
		return nil, err
	}
	return *names, nil
}

func (s *storage) DeleteFile(_ context.Context, file string) error {
	defer s.p.objectStep()()
	return order(s.p, func() {
		if delete(s.shard.files, file); slices.Contains(s.shard.listed, file) {
			s.p.t.Errorf("file %s was deleted while the mark's snapshot listed it", file)
		}
	})
}

// adopt notes the files of a snapshot that a mark now names, and checks that they are whole. It returns the
// snapshot's settings, which are not always those of the worker that took it.
func (s *shardState) adopt(snapshot string) *spec.Spec {
	must := func(err error) {
		if err != nil {
			panic(fmt.Sprintf("a mark names snapshot %s, and: %v", snapshot, err))
		}
	}
	in := bufio.NewReader(bytes.NewReader(s.snapshots[snapshot]))
	_, listing, err := replay.ReadHead(in)
	must(err)
	store, cache := spill.NewResources(spill.Limits{Memory: plenty}).NewStore(context.Background(), chunkSize), new(spill.Cache)
	defer store.Close()
	defer cache.Close()
	cache.Restore(context.Background(), store, listing, func(_ context.Context, file string, n int) ([]byte, error) { return s.files[file][n], nil })
	must(cache.Fetch())
	core, err := match.Restore(in, store, nil)
	must(err)
	s.listed = listing.Names()
	return core.Spec()
}

// plenty is a memory in which no story's state spills.
const plenty = 1 << 30

// coldFamily keeps state for long enough to be in several snapshots, which the short keep brings about.
var coldFamily = []string{
	"sources: {a: {dedupe: {by: id, within: 5s}}, b: {}}\ntimeout: 4s\nretries: 0\nkeep: 1s",
	"sources: {a: {dedupe: {by: id, within: 4s}}, b: {}}\ntimeout: 3s\nretries: 0\nkeep: 1s\nselect: [k, 'b:id']",
}

// goCold has the story's shards spill, and checks in the end that files were stored and that none is left over.
func (s *story) goCold(memory int64) {
	s.specs, s.memory = parseSpecs(s.t, coldFamily...), memory
	s.alsoJudge = func() {
		if s.shards[0].chunksPut+s.shards[1].chunksPut == 0 {
			s.t.Error("no file was stored")
		}
	}
}

// judgeFiles has one more owner take a snapshot of each shard, after which only the files that it lists may be left.
func (s *story) judgeFiles() {
	for n := range shards {
		s.publish(n, "a", "not JSON")
	}
	last := s.hire(0, fate{})
	s.awaitSettled()
	last.handOver()
	s.running.Wait()
	for n, shard := range s.shards {
		if stored := slices.Sorted(maps.Keys(shard.files)); !slices.Equal(stored, slices.Sorted(slices.Values(shard.listed))) {
			s.t.Errorf("shard %d has the files %v, and its snapshot lists %v", n, stored, shard.listed)
		}
	}
}

// TestCrashAtEveryStepWithColdState kills a worker at each step in turn that has to do with the object store. The
// worker fetches its predecessor's files, stores files and snapshots in the background, deletes old ones and hands over.
func TestCrashAtEveryStepWithColdState(t *testing.T) {
	seed := pickSeed(t)
	burst := func(s *story, source string) {
		for key, n := 0, 0; n < 6; key++ {
			if shardOf(key) == 0 {
				s.publish(0, source, s.record(key))
				n++
			}
		}
	}
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		passed = simulate(t, strconv.Itoa(step), seed, func(s *story) {
			s.goCold(6000)
			predecessor := s.hire(0, fate{})
			burst(s, "a")
			time.Sleep(time.Second)
			predecessor.handOver()

			p := s.hire(0, fate{crashAtObjectStep: step})
			burst(s, "a")
			time.Sleep(2500 * time.Millisecond)
			burst(s, "b")
			s.trickle(1, 100*time.Millisecond)
			p.handOver()
			s.mu.Lock()
			defer s.mu.Unlock()
			reached = p.objectSteps >= step
		})
	}
}

// TestStormWithColdState has replaced owners, rescuers and side readers meet over the same files.
func TestStormWithColdState(t *testing.T) {
	first := pickSeed(t)
	for seed := first; seed < first+*seeds/7; seed++ {
		passed := simulate(t, strconv.FormatUint(seed, 10), seed, func(s *story) {
			s.goCold(32_000)
			predecessor := s.hire(0, fate{})
			for key := range 60 {
				s.publish(shardOf(key), "a", s.record(key))
			}
			time.Sleep(time.Second)
			predecessor.handOver()
			storm(s)
		})
		if !passed {
			return
		}
	}
}
