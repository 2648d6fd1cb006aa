package shardlog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/state"
)

// Player turns the entries of a log into calls on a core.
type Player struct {
	// Driven says that time comes from Router bundles alone. JetStream's stamps
	// then count for nothing, so a router that is behind causes no timeout.
	Driven bool
	// OnRecord is called with each record before the core gets it.
	OnRecord func(*record.Record)

	unpacker Unpacker
	items    itemReader
}

// Play gives one entry to a core, and returns the label if it was a Router
// bundle. It fails, having changed nothing, only with [ErrNewerBundle].
func (p *Player) Play(e *Entry, core *state.Core) (Label, error) {
	// The subject is join.<name>.in.<shard>.<source> or join.<name>.log.<shard>.<kind>.
	last := e.Subject[strings.LastIndexByte(e.Subject, '.')+1:]
	_, afterName, _ := strings.Cut(strings.TrimPrefix(e.Subject, "join."), ".")
	fromProducer := !strings.HasPrefix(afterName, "log.")
	if !fromProducer && Kind(last) != Tick {
		return p.playBundle(e, Kind(last), core)
	}
	p.stamp(e, core)
	if fromProducer {
		for rec := range p.unpacker.Records(e, last) {
			p.OnRecord(rec)
			core.Add(rec)
		}
	}
	return Label{}, nil
}

func (p *Player) stamp(e *Entry, core *state.Core) {
	if !p.Driven {
		core.Tick(e.Stamp)
	}
}

func (p *Player) playBundle(e *Entry, kind Kind, core *state.Core) (Label, error) {
	label, encoded, err := ReadLabel(e.Data)
	if errors.Is(err, ErrNewerBundle) {
		return Label{}, fmt.Errorf("entry %d of the log: %w", e.Seq, err)
	}
	var items []Item
	if err == nil {
		items, err = p.items.read(e.Seq, encoded)
	}
	p.stamp(e, core)
	if err != nil {
		rec := &record.Record{Position: record.Position{Seq: e.Seq}, Subject: e.Subject, Stored: e.Stamp, Data: e.Data}
		p.OnRecord(rec)
		core.Refuse(rec, record.Invalid, err.Error())
		return Label{}, nil
	}

	drives := p.Driven && kind == Router
	for i := range items {
		item := &items[i]
		if drives {
			core.Tick(item.Stored)
		}
		p.OnRecord(&item.Record)
		if item.Fault != "" {
			core.Refuse(&item.Record, record.TooLarge, item.Fault)
		} else {
			core.Add(&item.Record)
		}
	}
	if !drives {
		return Label{}, nil
	}
	if core.Tick(label.Time); label.End {
		core.End()
	}
	return label, nil
}
