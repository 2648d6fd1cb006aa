package replay

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Bundles finds the bundles in a shard's log. [*store.Shard] documents the method.
type Bundles interface {
	NextBundle(ctx context.Context, kind shardlog.Kind, seq uint64) (shardlog.Entry, error)
}

// Merger plays the records that a parent has passed on as if they had been published to the
// child's log: each just before the first entry that was stored after it. Their bundle comes
// later in the log than that entry, so the Merger looks ahead.
//
// What it plays depends on the log alone, provided that no entry is played before the log has a
// bundle that reaches the entry's stamp. The shard's owner waits for that bundle.
type Merger struct {
	at   *mark.Passed
	next func(seq uint64) (shardlog.Entry, error)

	// The bundle that is being played.
	seq   uint64
	label shardlog.Label
	items []shardlog.Item

	position record.Position // of the next record
}

// NewMerger returns a merger that starts at a place, and keeps that place up to date.
func NewMerger(ctx context.Context, log Bundles, at *mark.Passed) *Merger {
	return &Merger{at: at, next: func(seq uint64) (shardlog.Entry, error) { return log.NextBundle(ctx, shardlog.Passed, seq) }}
}

// playBefore plays the passed records that come before an entry. isBundle says that the entry is
// itself a bundle of passed records, of which nothing is then left to play.
func (m *Merger) playBefore(e *shardlog.Entry, visit func(*shardlog.Event)) (isBundle bool, _ error) {
	m.position = record.Position{Seq: e.Seq - 1, Index: shardlog.PassedIndex}
	if shardlog.Passed.Of(e) {
		return true, m.playRest(e, visit)
	}
	for m.at.HoldsBack(e.Stamp) {
		if m.seq == 0 || m.seq != m.at.Next {
			bundle, err := m.next(max(m.at.Next, e.Seq))
			if errors.Is(err, natsx.ErrNotFound) {
				break // the log is damaged, as the mark's hash will show, or is being read past its mark
			} else if err == nil {
				err = m.open(&bundle)
			}
			if err != nil {
				return false, err
			}
		}
		if !m.playUpTo(e.Stamp, visit) {
			break
		}
	}
	return false, nil
}

// playRest plays what is left of a bundle at its own place in the log.
func (m *Merger) playRest(e *shardlog.Entry, visit func(*shardlog.Event)) error {
	if e.Seq < m.at.Next {
		visit(&shardlog.Event{Kind: shardlog.TimePassed, Time: shardlog.LabelOf(e).Time})
		return nil
	}
	if !m.at.Holds() { // the shard may have promised its readers any time up to now
		visit(&shardlog.Event{Kind: shardlog.TimePassed, Time: e.Stamp})
	}
	if err := m.open(e); err != nil {
		return err
	}
	m.playUpTo(m.label.Time, visit) // which no record in it is after
	visit(&shardlog.Event{Kind: shardlog.TimePassed, Time: m.label.Time})
	return nil
}

func (m *Merger) open(e *shardlog.Entry) (err error) {
	if m.label, m.items, err = shardlog.ReadItems(e); err != nil {
		return &Damage{EntriesWere(e.Seq, e.Seq) + " stored as records from another shard, but " + err.Error()}
	}
	if m.seq = e.Seq; m.at.Next != e.Seq {
		m.at.Next, m.at.Item = e.Seq, 0
	}
	return nil
}

// playUpTo plays the open bundle's records that were stored by a time, and reports whether that is all of them.
func (m *Merger) playUpTo(t time.Time, visit func(*shardlog.Event)) (all bool) {
	for ; m.at.Item < len(m.items); m.at.Item++ {
		item := &m.items[m.at.Item]
		if item.Stored.After(t) {
			return false
		}
		item.Position = m.position
		m.position.Index++
		visit(&shardlog.Event{Kind: shardlog.TimePassed, Time: item.Stored})
		visit(item.Event())
	}
	*m.at, m.items = mark.Passed{Next: m.seq + 1, Time: m.label.Time.UnixNano(), Until: m.label.Until.UnixNano()}, nil
	return true
}

// mergePassed gives a player a [Merger], if the shard can have a parent that passes records on.
func (s Shard) mergePassed(ctx context.Context, p *Player) {
	if s.Number > 0 && !s.Spec.Routed() {
		p.loop.Merger = NewMerger(ctx, s.Storage, &p.At.Passed)
	}
}
