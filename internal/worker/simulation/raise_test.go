package simulation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// produceVarious publishes what the first and the second rules read differently.
func (s *story) produceVarious() {
	for _, name := range []string{"a", "b"} {
		s.publish(0, name, "["+strings.Join([]string{s.record(1), s.record(2), s.record(3), s.record(4)}, ",")+"]")
		s.mu.Lock()
		s.produce(shardlog.Entry{Subject: "own." + name, Header: map[string][]string{"KV-Operation": {"DEL"}}})
		s.mu.Unlock()
		time.Sleep(time.Second)
	}
}

// TestRulesRiseWhileTheRouterFails kills, and then freezes, a router at each step in
// turn. Each message must still be read one way, for every shard.
func TestRulesRiseWhileTheRouterFails(t *testing.T) {
	seed := pickSeed(t)
	for step, reached, passed := 1, true, true; reached && passed; step++ {
		for kind, f := range map[string]fate{"crash": {crashAt: step}, "freeze": {freezeAt: step}} {
			passed = passed && simulate(t, fmt.Sprint(kind, step), seed, func(s *story) {
				s.specs = parseSpecs(s.t, ownSubjects+"timeout: 20s\nretries: 0")
				p := s.newProcess(s.specs[0], f, seed)
				s.processes = append(s.processes, p)
				s.running.Go(p.route)
				s.produceVarious()
				s.mu.Lock()
				s.rules = format.Second
				s.mu.Unlock()
				s.produceVarious()
				s.mu.Lock()
				reached = p.steps >= step
				s.mu.Unlock()
				s.hire(0, fate{})
				s.produceVarious()
				s.trickle(3, 2*longFreeze)
			})
		}
	}
}
