package forward

import (
	"math/rand/v2"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

func TestLinesAreSettledInAnyOrder(t *testing.T) {
	t.Parallel()
	const messages, lines = 5, 20
	var places []forwarding.Place
	for seq := uint64(1); seq <= messages; seq++ {
		for line := range lines {
			if packed := seq != 3; packed {
				places = append(places, forwarding.Place{Seq: seq, Line: line + 1})
			} else if line == 0 {
				places = append(places, forwarding.Place{Seq: seq})
			}
		}
	}
	p, settled := &progress{Progress: forwarding.Progress{Next: 1}}, map[forwarding.Place]bool{}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(places)) {
		o := &outgoing{rows: 1}
		o.Place, settled[places[i]] = places[i], true
		p.settle(o)
		for _, place := range places {
			if p.isSettled(place) != settled[place] {
				t.Fatalf("it is wrong about %v in %v", place, p.Ahead)
			}
		}
	}
	if len(p.Ahead) != messages || p.Ahead[0].Rows != lines {
		t.Errorf("got %v, want one run for each message", p.Ahead)
	}
}
