package simulation_test

import (
	"strconv"
	"testing"
	"time"
)

// TestStaleOwnerDoesNotRebuild freezes a worker in mid-takeover until a successor
// has deleted its snapshot. The log is whole, but was joined with other settings.
func TestStaleOwnerDoesNotRebuild(t *testing.T) {
	seed := pickSeed(t)
	for step := 10; step <= 24; step += 2 {
		simulate(t, strconv.Itoa(step), seed, func(s *story) {
			s.specs = parseSpecs(s.t, "timeout: 1m\nretries: 0", "timeout: 10ms\nretries: 0")
			predecessor := s.hire(0, fate{})
			s.trickle(1200, 2*time.Minute) // more deliveries than an owner takes without answering
			predecessor.crash()

			s.hire(1, fate{freezeAt: step})
			time.Sleep(time.Second)
			successor := s.hire(0, fate{})
			time.Sleep(time.Second)
			successor.handOver()
			time.Sleep(2 * longFreeze)
		})
	}
}
