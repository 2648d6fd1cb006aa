package explain

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// mostMessages is how much of a user's stream is searched: the newest in the times asked for.
const mostMessages = 1_000_000

// unrouted is what is known of a record that is in the user's stream, and not in the log.
type unrouted struct {
	stream string
	fate   fate
}

// searchStreams finds the records that the router has filtered. A stream that cannot be read gives
// a note and not an error, since the rest of the story holds without it.
func (q *search) searchStreams(ctx context.Context) error {
	for _, origin := range q.store.StreamsRead() {
		source := spec.Input(q.store.Spec, origin.Input)
		if !q.concerns(source.Name) || !q.mayBeFiltered(origin.Input) {
			continue
		}
		if err := q.searchStream(ctx, origin); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			q.unseen = append(q.unseen, fmt.Sprintf(`what was filtered of %s is only in stream %s, which cannot be read: %v. That takes the permissions under "With from" in docs/security.md`,
				source.Name, origin.Stream, err))
		}
	}
	return nil
}

// mayBeFiltered reports whether the router may have filtered records of an input. It goes by the
// current settings, and by the counts in the keys' shards, which earlier settings may have left.
func (q *search) mayBeFiltered(input int) bool {
	for _, h := range q.searchedShards {
		if h.mark != nil && h.mark.Counts.Source(input).Filtered > 0 {
			return true
		}
	}
	source := spec.Input(q.store.Spec, input)
	return source.Where != "" || source.Format == spec.FormatDebezium || source.Each != spec.Each{}
}

// streamSearch is the search of one stream of an input.
type streamSearch struct {
	*search
	origin   bucket.StreamRead
	source   *spec.Source
	decoder  *body.Decoder // nil for JSON
	unpacker shardlog.Unpacker
	index    uint32 // of the next record in its message
}

func (q *search) searchStream(ctx context.Context, origin bucket.StreamRead) (err error) {
	s := &streamSearch{search: q, origin: origin, source: spec.Input(q.store.Spec, origin.Input)}
	if s.decoder, err = body.NewDecoder(s.source); err != nil {
		return err
	}
	span, err := s.span(ctx)
	if err != nil {
		return err
	}
	bar := startProgress(q.Progress, "stream "+s.origin.Stream, span.From, span.To)
	defer bar.finish()
	for e, err := range q.store.NATS.Scan(ctx, span) {
		if err != nil {
			return err
		}
		s.index = 0
		for rec := range s.records(e) {
			s.split(rec)
		}
		bar.reach(e.Seq)
	}
	return nil
}

// span returns the part of the stream to search. It adds a note about any part that cannot be
// searched.
func (s *streamSearch) span(ctx context.Context) (span natsx.Span, _ error) {
	source := s.store.Source(s.origin)
	extent, err := source.Extent(ctx)
	if err = errors.Join(err, extent.Unreadable); err != nil {
		return span, err
	}
	start := s.origin.Start
	span = natsx.Span{Stream: s.origin.Stream, Filter: source.Filter(), From: max(extent.First, start), To: extent.Last}
	if !s.Since.IsZero() {
		first, err := s.firstSince(ctx, s.Since, extent.Last)
		if err != nil {
			return span, err
		}
		span.From = max(span.From, first)
	}
	if !s.Until.IsZero() {
		after, err := s.firstSince(ctx, s.Until.Add(1), extent.Last)
		if err != nil {
			return span, err
		}
		span.To = after - 1
	}

	note := func(format string, args ...any) {
		s.unseen = append(s.unseen, fmt.Sprintf("what was filtered of %s is only in stream %s, ", s.source.Name, s.origin.Stream)+fmt.Sprintf(format, args...))
	}
	switch lost := extent.First > start && !extent.Marks; {
	case span.To >= span.From+mostMessages:
		span.From = span.To + 1 - mostMessages
		note("of which the newest %s messages were searched: for earlier ones, use --until", humanize.Comma(mostMessages))
	case lost && extent.First > extent.Last:
		note("which no longer has any message")
	case lost && s.Since.Before(extent.FirstStamp):
		note("which no longer has what was stored before %s", moment(extent.FirstStamp))
	case extent.Marks && extent.MaxAge > 0 && s.Since.Before(extent.Now.Add(-extent.MaxAge)): // replaced marks hide whether any row has gone
		note("which keeps rows for %s", spec.DurationText(extent.MaxAge))
	case extent.Holes > 0 && !extent.Marks:
		note("from which some messages have been deleted")
	}
	return span, nil
}

// firstSince returns the sequence of the first message stored at or after a time, or the one after last.
func (s *streamSearch) firstSince(ctx context.Context, t time.Time, last uint64) (uint64, error) {
	e, err := s.store.NATS.Stream(s.origin.Stream).Since(ctx, t)
	if errors.Is(err, natsx.ErrNotFound) {
		return last + 1, nil
	}
	return e.Seq, err
}

// records yields the records of a message, as the router finds them.
func (s *streamSearch) records(e *shardlog.Entry) iter.Seq[*record.Record] {
	table := spec.TableOf(s.store.Spec, s.origin.Input)
	switch {
	case table != nil && shardlog.Removes(e, table):
		return slices.Values([]*record.Record{s.unpacker.Whole(e, s.source.Name)})
	case s.decoder != nil:
		rec := s.unpacker.Whole(e, s.source.Name)
		var err error
		if rec.Data, err = s.decoder.Decode(rec.Data); err != nil {
			return slices.Values[[]*record.Record](nil) // it has a dead letter
		}
		return slices.Values([]*record.Record{rec})
	case table != nil && table.Bucket != "":
		return slices.Values([]*record.Record{s.unpacker.Value(e, s.source.Name)})
	default:
		return s.unpacker.Records(e, s.source.Name)
	}
}

func (s *streamSearch) split(whole *record.Record) {
	first := s.index
	for rec := range s.reader.Each(whole) {
		s.examine(rec, "")
	}
	if s.index == first {
		why := fmt.Sprintf("the field %q of each is empty or missing", s.source.Each.Array)
		if s.source.Each.Then != nil {
			why += ", or so are the arrays inside it"
		}
		s.examine(whole, why)
	}
}

// examine adds a record to its key's story, unless the record is in the log or ought to be. why, if
// set, is a reason for which the record is filtered whatever where says.
func (s *streamSearch) examine(rec *record.Record, why string) {
	s.index++
	read := s.reader.Read(rec)
	st := s.storyOf(read)
	if st == nil || !s.include(rec.Stored) {
		return
	}
	if why == "" && read.Ignored() {
		why = s.reader.WhyFiltered()
	}
	if fate := s.fate(s.searchedShards[st.shard], rec, why); fate.outcome != "" && !s.listed(st, rec) {
		found := s.describe(-1-s.origin.Input, rec)
		found.Index, found.unrouted = s.index, &unrouted{s.origin.Stream, fate}
		st.keep(found)
	}
}

// fate says what became of a record that was not found in the log. It has no outcome if the
// record's absence proves nothing.
func (s *streamSearch) fate(h *searchedShard, rec *record.Record, why string) fate {
	verb := isFiltered
	if s.Table != "" {
		verb = isIgnored
	}
	// A record reaches the log after it is stored, so trimming has not taken this one.
	kept := h.log.First <= 1 || h.log.First <= h.log.Last && rec.Stored.After(h.log.FirstStamp)
	switch {
	case why != "" && kept:
		return verb.and(": " + why)
	case why != "":
		return verb.and(", unless the settings were different then: " + why).guessed()
	case kept && s.Table == "" && h.mark != nil && h.counts(s.source.Name).Filtered > 0 && rec.Seq < h.mark.Routed[s.origin.CursorName].Seq:
		return isFiltered.and(" by earlier settings: it is not in the log, though today's let it through").guessed()
	}
	return fate{}
}

// listed reports whether a story already has rec, found in the log or in a dead letter. A row of
// another join has a different time in the log, so such a row is compared by its body.
func (s *streamSearch) listed(st *story, rec *record.Record) bool {
	sum, chained := crc32.ChecksumIEEE(rec.Data), s.source.From.Join != ""
	for _, r := range st.records {
		sameBody := r.sum == sum || r.letter != nil && r.logged.IsZero() // a letter may have written it differently
		if r.unrouted == nil && r.source == rec.Source && sameBody && (r.stored.Equal(rec.Stored) || chained && r.sum == sum) {
			return true
		}
	}
	return false
}
