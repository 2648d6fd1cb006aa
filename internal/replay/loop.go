// Package replay plays a shard's log to an operator.
//
// A [Loop] turns entries into events. A [Player] is a loop with an operator, which checks
// the operator's decisions against a mark. A [Shard] starts a player from the shard's snapshot.
// Nothing here writes to the store, so a replay never disturbs the shard's owner.
package replay

import (
	"errors"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
)

// Entries are entries of a log, in order. They end after an error.
type Entries = iter.Seq2[*shardlog.Entry, error]

// ErrStop is what a hook of a [Loop] returns to end [Loop.Run] early, with no error.
var ErrStop = errors.New("the replay was stopped")

// Loop decodes the entries of a log, and calls its hooks for each. Only OnEvent must be set.
type Loop struct {
	Decoder shardlog.Decoder
	// Merger may be nil. Records that a parent has passed on are then played where their bundle is.
	Merger *Merger

	BeforeEntry func(*shardlog.Entry) error
	// OnEvent gets each event of an entry. The event is valid only during the call.
	OnEvent    func(*shardlog.Event)
	AfterEntry func(*shardlog.Entry) error
}

// Run plays entries until they end or there is an error.
func (l *Loop) Run(entries Entries) error {
	for e, err := range entries {
		if err == nil {
			err = l.Play(e)
		}
		if errors.Is(err, ErrStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Play plays one entry.
func (l *Loop) Play(e *shardlog.Entry) error {
	if l.BeforeEntry != nil {
		if err := l.BeforeEntry(e); err != nil {
			return err
		}
	}
	if err := l.decode(e); err != nil || l.AfterEntry == nil {
		return err
	}
	return l.AfterEntry(e)
}

func (l *Loop) decode(e *shardlog.Entry) error {
	if l.Merger != nil {
		if isBundle, err := l.Merger.playBefore(e, l.OnEvent); isBundle || err != nil {
			return err
		}
	}
	return l.Decoder.Decode(e, l.OnEvent)
}

// Apply gives one event of a log to an operator, by calling the method for the event's kind.
func Apply(to operator.Input, event *shardlog.Event) {
	switch event.Kind {
	case shardlog.TimePassed:
		to.Tick(event.Time)
	case shardlog.Arrived:
		if event.Again {
			to.AddAgain(event.Record)
		} else {
			to.Add(event.Record)
		}
	case shardlog.RowAgain:
		to.AddRow(event.Row)
	case shardlog.Refused:
		to.Refuse(event.Record, event.Reason, event.Detail)
	case shardlog.Cleared:
		to.ClearTable(event.Table)
	case shardlog.ClockLimited:
		to.LimitClock(event.Limits)
	case shardlog.Ended:
		to.End()
	}
}
