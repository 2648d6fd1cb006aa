package plan

import (
	"context"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// arrival is a source's record at its log time. Its data is valid until the next.
type arrival struct {
	at     time.Time
	record record.Record
}

// arrivals come in the order of their times, and end after an error.
type arrivals = iter.Seq2[arrival, error]

// arrivals returns the records that may belong to a shard.
func (in *input) arrivals(ctx context.Context, shard int, progress *term.Progress) arrivals {
	if !in.merged {
		return in.fromLog(in.scan(ctx, in.spans[shard], progress))
	}
	var all []arrivals
	for i, span := range in.spans {
		switch {
		case in.unrouted:
			all = append(all, in.fromSource(in.scan(ctx, span, progress), &in.store.Spec.Sources[in.sourceStreams()[i].Input]))
		case in.mayHave(i, shard):
			all = append(all, in.fromLog(in.scan(ctx, span, progress)))
		}
	}
	return merge(all)
}

// scan reads a span, and notices if it is trimmed meanwhile.
func (in *input) scan(ctx context.Context, span natsx.Span, progress *term.Progress) replay.Entries {
	return func(yield func(*shardlog.Entry, error) bool) {
		next, gap := span.From, natsx.Forever
		for e, err := range in.store.NATS.Scan(ctx, span) {
			if progress.Step(); !yield(e, err) || err != nil {
				return
			}
			if e.Seq > next {
				gap = min(gap, next)
			}
			next = e.Seq + 1
		}
		if gap = min(gap, next); gap <= span.To {
			info, err := in.store.NATS.Stream(span.Stream).Info(ctx)
			if err != nil {
				yield(nil, err)
				return
			}
			in.overtaken = in.overtaken || info.State.FirstSeq > gap
		}
	}
}

// fromLog yields the sources' records in a shard's log. It leaves out tables' changes, since the
// replay uses the current tables. It also leaves out retried records, which a new join would not
// get.
func (in *input) fromLog(entries replay.Entries) arrivals {
	return func(yield func(arrival, error) bool) {
		join, goOn, passed := in.store.Spec, true, false
		loop := replay.Loop{Decoder: shardlog.Decoder{Driven: join.Routed()}}
		var now time.Time
		loop.BeforeEntry = func(e *shardlog.Entry) error {
			passed = shardlog.Passed.Of(e)
			return nil
		}
		loop.OnEvent = func(event *shardlog.Event) {
			switch {
			case passed: // the parent's log has these records too
			case event.Kind == shardlog.TimePassed && event.Time.After(now):
				now = event.Time
			case event.Kind != shardlog.Arrived || join.SourceIndex(event.Record.Source) < 0:
			case event.Again:
				in.retried = true
			case goOn && !event.Record.Stored.Before(in.since):
				goOn = yield(arrival{now, *event.Record}, nil)
			}
		}
		loop.AfterEntry = func(*shardlog.Entry) error {
			if !goOn {
				return replay.ErrStop
			}
			return nil
		}
		if err := loop.Run(entries); err != nil {
			yield(arrival{}, err)
		}
	}
}

// fromSource yields the records in a source's own stream. A body that is not JSON is left
// undecoded, since the running settings and the file may decode it differently.
func (in *input) fromSource(entries replay.Entries, source *spec.Source) arrivals {
	return func(yield func(arrival, error) bool) {
		var unpacker shardlog.Unpacker
		for e, err := range entries {
			switch {
			case err != nil:
				yield(arrival{}, err)
				return
			case shardlog.IsMarker(e):
			case !spec.HasJSONBodies(source):
				if !yield(arrival{e.Stamp, *unpacker.Whole(e, source.Name)}, nil) {
					return
				}
			default:
				for rec := range unpacker.Records(e, source.Name) {
					if !yield(arrival{e.Stamp, *rec}, nil) {
						return
					}
				}
			}
		}
	}
}
