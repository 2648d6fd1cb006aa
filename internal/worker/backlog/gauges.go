package backlog

import (
	"context"
	"errors"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Gauges returns a gauge for each shard's log, and for each input that the router reads.
func Gauges(s *store.Store) (gauges []Gauge) {
	for n := range s.Topology().Count() {
		gauges = append(gauges, Gauge{names.ShardJob(n), ofLog(s.Shard(n))})
	}
	if !s.Spec.Routed() {
		return gauges
	}
	for input, source := range spec.Inputs(s.Spec) {
		if source.From.Join != "" {
			gauges = append(gauges, Gauge{names.RouterJob, ofRows(s, source)})
		} else {
			gauges = append(gauges, Gauge{names.RouterJob, ofStreams(s, input)})
		}
	}
	return gauges
}

func ofLog(shard *store.Shard) func(context.Context, uint64) (Progress, error) {
	var read uint64
	return func(ctx context.Context, goal uint64) (Progress, error) {
		log, err := shard.Bounds(ctx)
		if err != nil || read == goal && goal == log.Last { // an idle shard costs one request
			return Progress{read, log.Last}, err
		}
		m, _, err := shard.Mark(ctx)
		if errors.Is(err, natsx.ErrNotFound) {
			m = &mark.Mark{}
		} else if err != nil {
			return Progress{}, err
		}
		read = max(m.Seq+1, log.First) - 1
		return Progress{read, log.Last}, nil
	}
}

// ofRows counts in the rows of another join, whose stream is mostly marks while it is idle.
func ofRows(s *store.Store, source *spec.Source) func(context.Context, uint64) (Progress, error) {
	return func(ctx context.Context, goal uint64) (Progress, error) {
		first, err := s.Other(ctx, source.From.Join)
		if err != nil {
			return Progress{}, err
		}
		var read, stored uint64
		for n := range first.Topology().Count() {
			m, _, err := first.Output.Mark(ctx, n)
			if err != nil {
				return Progress{}, err
			}
			stored += m.Counts.StoredRows()
		}
		for n := 0; n < s.Topology().Count() && read < goal && err == nil; n++ {
			var label shardlog.Label
			var told uint64
			label, _, err = s.Shard(n).LastBundle(ctx, shardlog.Router)
			for cursor := range label.Cursors.Of(source.Name) {
				told += max(cursor.Row, 1) - 1
			}
			read = max(read, told)
		}
		return Progress{min(read, stored), stored}, err
	}
}

// ofStreams adds up the sequences of an input's streams. It goes by the shard that has been told most, as the status does.
func ofStreams(s *store.Store, input int) func(context.Context, uint64) (Progress, error) {
	from := spec.Input(s.Spec, input).From
	return func(ctx context.Context, goal uint64) (_ Progress, err error) {
		streams := s.StreamsRead()
		if spec.LooksUpStreams(from) && strings.ContainsAny(from.Subject, "*>") || len(spec.NamedStreams(from)) > 1 {
			if streams, err = s.StreamsReadNow(ctx); err != nil {
				return Progress{}, err
			}
		}
		var read, stored uint64
		passed := map[string]uint64{} // by cursor
		for _, origin := range streams {
			if origin.Input != input {
				continue
			}
			extent, err := s.Source(origin).Extent(ctx)
			if err != nil {
				return Progress{}, err
			}
			passed[origin.CursorName] = max(origin.Start, extent.First, 1) - 1
			read, stored = read+passed[origin.CursorName], stored+extent.Last
		}
		for n := 0; n < s.Topology().Count() && read < goal && err == nil; n++ {
			var label shardlog.Label
			label, _, err = s.Shard(n).LastBundle(ctx, shardlog.Router)
			for name, was := range passed {
				passed[name] = max(was+1, label.Cursors[name].Seq) - 1
				read += passed[name] - was
			}
		}
		return Progress{read, stored}, err
	}
}
