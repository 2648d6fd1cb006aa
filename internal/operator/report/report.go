// Package report turns what an operator decides into the formats that are stored: the hash,
// counts and statistics in a mark, dead letters, and the headers that the forwarder reads.
package report

import (
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
)

// Hash adds an outcome to the hash that a replay is checked against. The wording of a dead
// letter and the text of a row are left out, so that a later release may improve them.
func Hash(h mark.Hash, o *operator.Outcome) mark.Hash {
	h = h.Mix(uint64(o.Kind))
	for i := range len(o.Reason) {
		h = h.Mix(uint64(o.Reason[i]))
	}
	for _, m := range o.Members {
		h = h.Mix(m.Seq).Mix(uint64(m.Index))
	}
	if o.Replaces || len(o.Members) == 0 || hasWindow(o) { // its members do not say what it is about
		for _, c := range o.RawKey() {
			h = h.Mix(uint64(c))
		}
		h = h.Mix(uint64(o.Window.Start)).Mix(uint64(o.Window.End))
	}
	return h
}

// Describe sets those of a mark's statistics that describe the operator's state.
func Describe(s *mark.Statistics, op operator.Operator) {
	stats := op.Stats()
	due, _ := op.NextTick()
	s.Held, s.HeldBytes, s.Oldest, s.Clock = stats.Held, stats.Bytes, stats.Oldest, stats.Clock
	s.Tables, s.View, s.Forgotten = stats.Tables, stats.View, stats.Forgotten
	s.Windows, s.NextClose = stats.Windows.Open, stats.Windows.NextClose
	s.Due, s.Progress, s.Slowest = due.UTC(), stats.LogTime, mark.Slowest(stats.Slowest)
	s.Frontier.Earliest, s.Frontier.Until = stats.Frontier.Earliest, stats.Frontier.Until
}
