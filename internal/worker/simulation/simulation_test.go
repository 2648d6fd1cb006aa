package simulation_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// A seed fixes the input and the faults. Which case of a select runs is still up
// to Go, so a failure may take a few tries to come again.
var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed; 0 draws one")
	seeds     = flag.Uint64("seeds", 21, "how many seeds the simulation tries")
)

func pickSeed(t *testing.T) uint64 {
	seed := cmp.Or(*firstSeed, rand.Uint64N(1e9))
	t.Logf("go test ./internal/worker/simulation -run %s -seed %d", t.Name(), seed)
	return seed
}

// unroutedSeed picks a seed of a family without a router, whose steps are too many
// to try each.
func unroutedSeed(t *testing.T) uint64 {
	seed := pickSeed(t)
	for seed%uint64(len(families)) >= unrouted {
		seed++
	}
	return seed
}

// simulate runs a story in virtual time, and judges what comes of it.
func simulate(t *testing.T, name string, seed uint64, tell func(*story)) (passed bool) {
	return t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newStory(t, seed)
			tell(s)
			s.finish()
		})
	})
}

// TestStorm has workers with different files come, go, crash and freeze, often
// several on a shard at once, on a network that loses, delays and repeats,
// and on storage that fills in mid-batch.
func TestStorm(t *testing.T) {
	first := pickSeed(t)
	for seed := first; seed < first+*seeds; seed++ {
		if !simulate(t, strconv.FormatUint(seed, 10), seed, storm) {
			return
		}
	}
}

func storm(s *story) {
	mishaps := []float64{0, 0.005, 0.03}[s.random.IntN(3)]
	tears := []float64{0, 0.05, 0.4}[s.random.IntN(3)]
	var crew []*process
	for range 40 {
		crew = slices.DeleteFunc(crew, func(p *process) bool { return p.alive.Err() != nil })
		switch dice := s.random.IntN(20); {
		case len(crew) == 0 || dice < 2:
			crew = append(crew, s.hire(s.random.IntN(len(s.specs)), fate{crashAt: s.random.IntN(800), mishaps: mishaps, tears: tears}))
		case dice < 4:
			s.running.Go(crew[0].handOver)
			crew = crew[1:]
		case dice < 6:
			crew[0].freeze(s.upTo(longFreeze))
		case dice < 7:
			s.flood(s.random.IntN(shards))
		case dice < 9:
			s.inspect()
		case dice < 11:
			s.running.Go(s.rescuer(fate{mishaps: mishaps}))
		}
		s.trickle(5, s.upTo(2*time.Second))
	}
}

// TestCrashAtEveryStep kills a worker at each step in turn of a life in which it
// takes over, changes the settings, commits, acks, naks, trims and hands over.
func TestCrashAtEveryStep(t *testing.T) {
	atEveryStep(t, func(s *story, step int) *process {
		p := s.hire(1, fate{crashAt: step})
		s.trickle(12, 4*time.Second)
		return p
	})
}

// TestCrashAtEveryStepAmongTornBatches leaves torn rows to a successor with other
// settings, whose own batches tear too, and kills that one at each step in turn.
func TestCrashAtEveryStepAmongTornBatches(t *testing.T) {
	atEveryStep(t, func(s *story, step int) *process {
		predecessor := s.hire(0, fate{})
		time.Sleep(time.Second)
		s.mu.Lock()
		predecessor.tears = 1
		s.mu.Unlock()
		s.trickle(16, time.Second)
		predecessor.crash()

		p := s.hire(1, fate{crashAt: step, tears: 0.3})
		s.trickle(4, 2*time.Second)
		return p
	})
}

// atEveryStep tells one story over and over, until the worker that live returns
// has handed over before the step.
func atEveryStep(t *testing.T, live func(s *story, step int) *process) {
	seed := unroutedSeed(t)
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		passed = simulate(t, strconv.Itoa(step), seed, func(s *story) {
			predecessor := s.hire(0, fate{})
			s.trickle(6, time.Second)
			predecessor.crash()

			p := live(s, step)
			p.handOver()
			s.mu.Lock()
			defer s.mu.Unlock()
			reached = p.steps >= step
		})
	}
}

// TestCrashWithinAnEntry kills a worker between the batches of one entry's outcomes.
func TestCrashWithinAnEntry(t *testing.T) {
	seed := pickSeed(t)
	for step := 1; step <= 10; step++ {
		simulate(t, strconv.Itoa(step), seed+uint64(step), func(s *story) {
			p := s.hire(0, fate{})
			time.Sleep(time.Second)
			s.mu.Lock()
			p.crashAt = p.steps + step
			s.mu.Unlock()
			s.flood(0)
			time.Sleep(time.Second)
		})
	}
}

// TestLoneOwnerRecovers leaves it to one owner to notice lost deliveries, ticks
// and acks: no successor comes to reset the consumer.
func TestLoneOwnerRecovers(t *testing.T) {
	first := pickSeed(t)
	for seed := first; seed < first+*seeds; seed++ {
		simulate(t, strconv.FormatUint(seed, 10), seed, func(s *story) {
			s.hire(0, fate{mishaps: 0.03})
			s.trickle(40, 20*time.Second)
			s.awaitSettled()
		})
	}
}

// TestFreezeAtEveryStep freezes a worker at each step in turn, until another
// has taken over, trimmed and left a snapshot.
func TestFreezeAtEveryStep(t *testing.T) {
	atEveryStep(t, func(s *story, step int) *process {
		p := s.hire(1, fate{freezeAt: step})
		s.trickle(8, 3*time.Second)
		successor := s.hire(1, fate{})
		s.trickle(4, time.Second)
		successor.handOver()
		return p
	})
}

func TestUndisturbedOwnerCallsBackForEveryTimeout(t *testing.T) {
	seed := pickSeed(t)
	simulate(t, "calm", seed, func(s *story) {
		p := s.hire(0, fate{})
		s.trickle(200, time.Minute)
		s.awaitSettled()
		p.handOver()
		for number, state := range s.shards {
			o, err := consult(state, number)
			want := 0
			for _, retries := range o.timeouts {
				want += len(retries)
			}
			if err != nil || len(state.callbacks) != want {
				s.t.Errorf("shard %d called back %d times, want %d (error: %v)", number, len(state.callbacks), want, err)
			}
		}
	})
}

func TestNewestAreAckedEarly(t *testing.T) {
	const extra = 500
	simulate(t, "takeover", pickSeed(t), func(s *story) {
		s.specs = parseSpecs(s.t, "timeout: 1m\nretries: 1")
		for key, n := 0, 0; n < mostUnacked+extra; key++ {
			if shardOf(key) == 0 {
				s.publish(0, "a", fmt.Sprintf(`{"k":%d}`, key))
				n++
			}
		}
		for range 2 {
			p := s.hire(0, fate{})
			time.Sleep(10 * time.Second)
			p.crash()
			synctest.Wait()
			if state := s.shards[0]; len(state.unacked) != mostUnacked || state.mark.Counts.AckedEarly != extra {
				s.t.Errorf("%d are un-acked and %d acked early, want %d and %d", len(state.unacked), state.mark.Counts.AckedEarly, mostUnacked, extra)
			}
		}
	})
}
