package spill

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

const (
	// A shard with over smallHot bytes of cold state also keeps its hot part under that size. Its state
	// does not fit anyway, and a small hot part makes snapshots and takeovers quick.
	smallHot = 32 << 20
	// A step that adds over largeStep bytes has probably brought a large key back from the cold part.
	largeStep = 32 << 10
	// tidyEvery is how many calls of Fit may pass before the files are looked after.
	tidyEvery = 4096
)

// gauge follows the size of the hot part.
type gauge struct {
	size int64
	// leap is the most that one step has added since the last spill, and leaps is what all the large steps have.
	leap, leaps int64
	// reported is the size that the budget was last told, and calls counts the steps since then.
	reported int64
	calls    int
	// parts has the last size of each argument of FitPart since the whole was measured.
	parts []partSize
}

type partSize struct {
	part cold.Hot
	size int64
}

// step notes a new size, and reports whether the budget should be told.
func (g *gauge) step(size, tolerance int64) bool {
	if size-g.size > largeStep {
		g.leaps += size - g.size
	}
	g.leap, g.size, g.calls = max(g.leap, size-g.size), size, g.calls+1
	return g.calls >= tidyEvery || max(size-g.reported, g.reported-size) > tolerance
}

// Fit implements [cold.Store].
func (s *Store) Fit(hot cold.Hot) {
	if s.gauge.parts = s.gauge.parts[:0]; s.gauge.step(hot.HotSize(), s.share.Step()) {
		s.decide(hot)
	}
}

// FitPart implements [cold.Store].
func (s *Store) FitPart(part cold.Hot) {
	g, size := &s.gauge, part.HotSize()
	i := slices.IndexFunc(g.parts, func(p partSize) bool { return p.part == part })
	if i < 0 {
		i, g.parts = len(g.parts), append(g.parts, partSize{part, size})
	}
	grown := size - g.parts[i].size
	if g.parts[i].size = size; g.step(g.size+grown, s.share.Step()) {
		s.decide(part)
	}
}

// Wanted receives when another shard needs this one's memory. An idle shard should then call FitNow.
func (s *Store) Wanted() <-chan struct{} { return s.share.Wanted() }

// FitNow is Fit with no shortcut.
func (s *Store) FitNow(hot cold.Hot) {
	s.gauge.parts, s.gauge.size = nil, hot.HotSize()
	s.decide(hot)
}

// decide tells the budget the hot part's size, has hot spill if that is called for, and looks after the files.
func (s *Store) decide(hot cold.Hot) {
	g := &s.gauge
	g.calls, g.reported = 0, g.size
	// Large keys that are in use would come straight back, so they stay for as long as the budget has room.
	crowded := s.share.Use(g.size) || g.size > max(smallHot, 2*g.leaps) && s.Size() > smallHot
	// A key that is too large for the budget comes back whole with each of its records. It stays until the
	// hot part has doubled, or the time for each record would grow with the key.
	if crowded && g.size >= 2*g.leap && hot.HotSize() > max(s.share.Step(), g.size/8) {
		s.Spill(hot)
	}
	for _, sp := range s.spaces {
		sp.tidy()
	}
}

// Spill has hot spill, whatever its size.
func (s *Store) Spill(hot cold.Hot) {
	if s.err != nil || s.noSpills {
		return
	}
	s.resources.spilling <- struct{}{}
	defer func() { <-s.resources.spilling }()
	before := hot.HotSize()
	hot.Spill()
	s.flush()
	s.batch = segment.Batch{}
	size := max(s.gauge.size-before+hot.HotSize(), 0)
	s.gauge = gauge{size: size, reported: size}
	s.share.Use(size)
}
