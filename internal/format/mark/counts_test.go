package mark_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

type (
	byReason = [len(mark.Reasons)]uint64
	byWait   = [len(mark.WaitBounds) + 1]uint64
)

func TestStoredOrders(t *testing.T) {
	same(t, "the first reasons", fmt.Sprint(mark.Reasons[:8]), "[timeout duplicate late no_key invalid wrong_shard overflow too_large]")
	same(t, "wait bounds", fmt.Sprint(mark.WaitBounds),
		"[1ms 10ms 50ms 100ms 250ms 500ms 1s 2.5s 5s 10s 30s 1m0s 2m0s 5m0s 15m0s 30m0s 1h0m0s 6h0m0s 24h0m0s 168h0m0s]")
}

func TestWaitingAndLetters(t *testing.T) {
	s := mark.SourceCounts{In: 1000, Joined: 500, Dropped: 200, Lost: 100, Evicted: 4, Dead: byReason{0: 40, 6: 20, 7: 10}, OversizeRows: 1}
	same(t, "letters", s.Letters(), byReason{0: 40, 6: 20, 7: 11})
	same(t, "waiting", s.Waiting(), 134)
}
