package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// input is what a replay reads, as it stood when the replay began.
type input struct {
	store *store.Store
	// spans has a span of each shard's log or, if unrouted is set, of each stream of the sources.
	spans    []natsx.Span
	unrouted bool
	// merged says that each shard's records must be picked out of several spans, and resharded that they may be in any.
	merged, resharded bool
	// since is the time at which the input starts, or zero for the first entry. end is the time up
	// to which the input is complete.
	since, end time.Time

	// keptSince is the time from which every stream still has its messages. It is zero if no stream
	// has deleted any that the replay needs.
	keptSince time.Time
	// hidden names the sources for which the logs may lack records that the new file would keep.
	hidden             []string
	overtaken, retried bool
}

func findInput(ctx context.Context, s *store.Store, running, file *spec.Spec, since time.Time) (*input, error) {
	in := &input{store: s, since: since, resharded: reshards(running, file)}
	in.merged = in.resharded || s.Topology().HasGrown()
	if err := in.findEnd(ctx); err != nil {
		return nil, err
	}
	for shard, log := range s.Topology().Logs() {
		if err := in.addSpan(ctx, log, ">", s.Topology().FirstSeq(shard)); err != nil {
			return nil, err
		}
	}
	for i, source := range running.Sources {
		if routerDiffers(running, file, i) {
			in.hidden = append(in.hidden, source.Name)
		}
	}
	// Another join's rows get their times from the router.
	if len(in.hidden) == 0 || slices.ContainsFunc(running.Sources, func(source spec.Source) bool { return source.From.Join != "" }) {
		return in, nil
	}
	return in, in.goToSources(ctx, running)
}

// goToSources makes the replay read the user's streams in place of the logs, going as far back as
// the logs do.
func (in *input) goToSources(ctx context.Context, running *spec.Spec) (err error) {
	if in.end, err = in.now(ctx); err != nil {
		return err
	}
	if kept := in.end.Add(-running.Keep); in.trimmed() && in.since.IsZero() {
		in.since = kept
	}
	in.unrouted, in.merged, in.resharded, in.spans, in.keptSince = true, true, true, nil, time.Time{}
	for _, origin := range in.sourceStreams() {
		if err := in.addSpan(ctx, origin.Stream, running.Sources[origin.Input].From.Subject, origin.Start); err != nil {
			return err
		}
	}
	return nil
}

// sourceStreams returns the streams that the join's sources are read from.
func (in *input) sourceStreams() []bucket.StreamRead {
	return slices.DeleteFunc(in.store.StreamsRead(), func(read bucket.StreamRead) bool { return spec.KindOf(in.store.Spec, read.Input).IsTable() })
}

func (in *input) now(ctx context.Context) (time.Time, error) {
	info, err := in.store.NATS.Stream(names.OutStream(in.store.Spec.Name)).Info(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return info.TimeStamp, nil
}

// findEnd finds up to when the logs have all input: now, or the first message that is not yet routed.
func (in *input) findEnd(ctx context.Context) (err error) {
	join := in.store.Spec
	if in.end, err = in.now(ctx); err != nil || !join.Routed() {
		return err
	}
	var cursors []shardlog.Cursors
	var told time.Time // the latest that the router has called complete
	for n := range join.Shards {
		label, _, err := in.store.Shard(n).LastBundle(ctx, shardlog.Router)
		if err != nil {
			return err
		}
		if cursors = append(cursors, label.Cursors); label.Time.After(told) {
			told = label.Time
		}
	}
	for _, origin := range in.sourceStreams() {
		source, complete := &join.Sources[origin.Input], told
		if source.From.Join == "" {
			next, err := in.store.NATS.Stream(origin.Stream).Next(ctx, source.From.Subject, shardlog.SentTo(cursors, origin.CursorName, origin.Start))
			if errors.Is(err, natsx.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			complete = next.Stamp
		}
		if complete.Before(in.end) {
			in.end = complete
		}
	}
	return nil
}

// addSpan adds the span of messages that a stream still has, from the sequence start on.
func (in *input) addSpan(ctx context.Context, stream, filter string, start uint64) error {
	info, err := in.store.NATS.Stream(stream).Info(ctx)
	if err != nil {
		return err
	}
	span := natsx.Span{Stream: stream, Filter: filter, From: max(info.State.FirstSeq, start), To: info.State.LastSeq}
	if !in.since.IsZero() {
		first, err := in.store.NATS.Stream(stream).Since(ctx, in.since)
		if errors.Is(err, natsx.ErrNotFound) {
			first.Seq = span.To + 1
		} else if err != nil {
			return err
		}
		span.From = max(span.From, first.Seq)
	}
	// Deleted messages do not matter if the stream still has a message from before the span.
	if lost := info.State.FirstSeq > start && span.From <= info.State.FirstSeq; lost {
		begins := info.State.FirstTime
		if info.State.Msgs == 0 {
			begins = info.State.LastTime
		}
		if begins.IsZero() {
			begins = info.TimeStamp
		}
		if begins.After(in.since) && begins.After(in.keptSince) {
			in.keptSince = begins
		}
	}
	in.spans = append(in.spans, span)
	return nil
}

func (in *input) trimmed() bool { return !in.keptSince.IsZero() || in.overtaken }

// steps returns about how many messages the replay will read in the given number of passes.
func (in *input) steps(passes int) (n uint64) {
	for shard := range passes {
		for i, span := range in.spans {
			if in.mayHave(i, shard) {
				n += span.To + 1 - min(span.From, span.To+1)
			}
		}
	}
	return n
}

// mayHave reports whether a span may have records of a shard. A shard's ancestors have those from before
// it was made, and those of producers that hash by an earlier number.
func (in *input) mayHave(span, shard int) bool {
	return in.resharded || span == shard || slices.Contains(in.store.Topology().Ancestors(shard), span)
}

func (in *input) notes() (notes []string) {
	note := func(holds bool, format string, args ...any) {
		if holds {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	hidden, streams := english.WordSeries(in.hidden, "and"), "the logs have been trimmed"
	if in.unrouted {
		streams = "the sources' streams have deleted older messages"
	}
	note(in.unrouted, "the logs have only what the running file let through of %s, so the sources' own streams were read", hidden)
	note(!in.unrouted && hidden != "", "the logs have only what the running file let through of %s, so rows of records that it left out are not counted", hidden)
	note(!in.keptSince.IsZero(), "%s, and may be whole only from %s on: a record whose partner came earlier finds none, by either file", streams, in.keptSince.UTC().Format(time.RFC3339))
	note(in.keptSince.IsZero() && !in.since.IsZero(), "the replay starts at %s: a record whose partner came earlier finds none, by either file", in.since.UTC().Format(time.RFC3339))
	note(in.overtaken, "some input was deleted while the replay ran, which may show as a difference: a later start with --since avoids that")
	note(in.retried, "records that worker retry fed in again count only where they first came")
	return notes
}
