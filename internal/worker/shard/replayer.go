package shard

import (
	"errors"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// replayer plays a log to a core and keeps its place. Up to the goal it repeats
// decisions that are committed already; past it, it is live.
type replayer struct {
	core   *state.Core
	player shardlog.Player
	at     mark.Position
	goal   mark.Position
	live   bool
	// rebuilding is why the replayer starts from the log's first entry and not
	// from the snapshot, if it does.
	rebuilding *Damage

	// onOutcome may return an error to stop the core, which ends the replayer.
	onOutcome func(*state.Outcome) error
	err       error
}

func newReplayer(driven bool, goal mark.Position) *replayer {
	return &replayer{
		player:    shardlog.Player{Driven: driven, OnRecord: func(*record.Record) {}},
		goal:      goal,
		onOutcome: func(*state.Outcome) error { return nil },
	}
}

// play plays the entry after m.at.
func (m *replayer) play(e *shardlog.Entry) (shardlog.Label, error) {
	m.at.Hash = m.at.Hash.Entry(e.Seq, e.Stamp)
	label, err := m.player.Play(e, m.core)
	if errors.Is(err, shardlog.ErrNewerBundle) {
		m.err = &Damage{err.Error() + ": upgrade this worker"}
	}
	if m.err != nil {
		return label, m.err
	}
	if e.Stamp.After(m.at.Stamp) {
		m.at.Stamp = e.Stamp.UTC()
	}
	return label, m.moveTo(e.Seq)
}

// moveTo notes that all entries up to seq are played, or not there to play.
func (m *replayer) moveTo(seq uint64) error {
	m.at.Seq, m.at.Done = seq, 0
	m.checkGoal()
	return m.err
}

func (m *replayer) emit(o *state.Outcome) bool {
	m.at.Done++
	m.at.Hash = m.at.Hash.Decision(o)
	if m.err = m.onOutcome(o); m.err == nil {
		m.checkGoal()
	}
	return m.err == nil
}

func (m *replayer) checkGoal() {
	switch {
	case m.live || !m.at.Reached(m.goal):
	case m.at.Hash == m.goal.Hash:
		m.live = true
	case m.rebuilding != nil:
		m.err = &Damage{m.rebuilding.Cause + ", and replaying the whole log with this file's settings does not give what was committed"}
	default:
		m.err = &Damage{fmt.Sprintf(
			"replaying the log up to entry %d does not give the decisions that were committed: the log or the snapshot has been changed", m.goal.Seq)}
	}
}
