package once

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// streamInput is the part of each stream that a replay reads.
type streamInput struct {
	join         *spec.Spec
	since, until time.Time
	parts        []streamPart
}

type streamPart struct {
	bucket.StreamRead
	extent source.Extent
	end    uint64 // the last sequence that was stored by until
}

// findStreams gives a join the origins that it would have if it had been created at since, and had run from then on.
func findStreams(ctx context.Context, join *catalog.Join, since, until time.Time) (*streamInput, error) {
	var further []bucket.Origin
	for i, input := range spec.Inputs(join.Spec) {
		found, err := source.Find(ctx, join, i)
		if input.From.Join != "" && errors.Is(err, natsx.ErrNoStream) {
			err = fmt.Errorf("join %s, whose stored rows it reads, does not exist on this server: run that join first", input.From.Join)
		}
		if err != nil {
			return nil, source.NameInput(join.Spec, i, err)
		}
		join.Origins, further = append(join.Origins, found[0]), append(further, found[1:]...)
	}
	join.Origins = append(join.Origins, further...)

	in := &streamInput{join: join.Spec, since: since}
	for _, read := range join.StreamsRead() {
		extent, err := source.New(join, read).Extent(ctx)
		if err != nil {
			return nil, err
		}
		if extent.Now.After(in.until) {
			in.until = extent.Now
		}
		in.parts = append(in.parts, streamPart{StreamRead: read, extent: extent})
	}
	if !until.IsZero() && until.Before(in.until) {
		in.until = until
	}
	for i := range in.parts {
		part := &in.parts[i]
		if err := in.bound(ctx, join.NATS.Stream(part.Stream), part); err != nil {
			return nil, err
		}
		join.Origins[part.Index] = part.Origin
	}
	return in, nil
}

// bound sets where a part starts and ends and, for a table, where its load ends.
func (in *streamInput) bound(ctx context.Context, stream natsx.Stream, part *streamPart) (err error) {
	lastBefore := func(t time.Time) (uint64, error) {
		first, err := stream.Since(ctx, t)
		if errors.Is(err, natsx.ErrNotFound) {
			return part.extent.Last, nil
		}
		return first.Seq - 1, err
	}
	var beforeSince uint64
	if !in.since.IsZero() {
		if beforeSince, err = lastBefore(in.since); err != nil {
			return err
		}
	}
	if part.end, err = lastBefore(in.until.Add(1)); err != nil {
		return err
	}
	table := spec.TableOf(in.join, part.Input)
	if table == nil {
		if !in.since.IsZero() {
			part.Start, part.Stamp = beforeSince+1, 0
		}
		return nil
	}
	// A table's changes are merged with the records, so that each record finds the table as it then was. But a
	// history goes by the times in its changes, and a view has no records, so those are loaded whole.
	if part.Last = beforeSince; table.Time != "" || len(in.join.Sources) == 0 {
		part.Last = part.end
	} else if part.extent.History > 0 && part.Start == part.extent.First {
		part.Start, part.Stamp = 1, 0 // so that the router sees what was overwritten, and reads ahead to what replaced it
	}
	return nil
}

// length is how many sequences the parts span.
func (in *streamInput) length() (n uint64) {
	for _, part := range in.parts {
		n += part.upTo(part.end)
	}
	return n
}

// passed is how many of those sequences are before some cursors.
func (in *streamInput) passed(cursors shardlog.Cursors) (n uint64) {
	for _, part := range in.parts {
		next := cursors[part.CursorName].Seq
		for cursor := range cursors.Of(part.CursorName) {
			next = cmp.Or(next, cursor.Seq) // of another join's rows, the first shard's will do
		}
		n += part.upTo(min(max(next, 1)-1, part.end))
	}
	return n
}

// upTo counts the part's sequences up to and including last.
func (p *streamPart) upTo(last uint64) uint64 {
	return last + 1 - min(max(p.Start, p.extent.First), last+1)
}

// warnings name the streams that no longer have all that the replay needed.
func (in *streamInput) warnings(m *mark.Mark) (texts []string) {
	for i, input := range spec.Inputs(in.join) {
		if m.Counts.Source(i).In == 0 {
			texts = append(texts, fmt.Sprintf("%s got no record: its streams have nothing on %s between %s and %s", input.Name, input.From.Subject, in.start(i), moment(in.until)))
		}
	}
	for _, part := range in.parts {
		if lack := in.lackOf(&part, m.Routed[part.CursorName]); lack != "" {
			texts = append(texts, fmt.Sprintf("%s: stream %s %s", spec.Input(in.join, part.Input).Name, part.Stream, lack))
		}
	}
	return texts
}

// mayHaveLostKeys reports whether a stream that overwrites a table's changes has gaps, and has changed since a
// time. A key that was then deleted leaves only such a gap, once its marker has been purged too.
func (in *streamInput) mayHaveLostKeys(input int, since time.Time) bool {
	return slices.ContainsFunc(in.parts, func(part streamPart) bool {
		e := &part.extent
		return part.Input == input && e.History > 0 && e.Messages() < e.Last && e.LastStamp.After(since)
	})
}

// start says from where an input was read.
func (in *streamInput) start(input int) string {
	if in.since.IsZero() || spec.KindOf(in.join, input).IsTable() {
		return "from.start (" + spec.Input(in.join, input).From.Start + ")"
	}
	return moment(in.since)
}

func (in *streamInput) lackOf(part *streamPart, cursor shardlog.Cursor) string {
	e, table := &part.extent, spec.TableOf(in.join, part.Input)
	wanted, _ := spec.Input(in.join, part.Input).From.StartTime(e.Now)
	outcome := "so rows may lack keys or versions that the table had then"
	if table == nil {
		wanted, outcome = cmp.Or(in.since, wanted), "so the rows of those records are missing"
	}
	// What replaced an overwritten change is still there, and tableTimes tells of the rows that this affects.
	replaced := table != nil && table.Time == "" && e.History > 0
	kept := e.FirstStamp
	if e.Messages() == 0 {
		kept = e.Now
	}
	switch {
	case !cursor.Rewound.IsZero():
		return "was restored or made anew during the replay: run the replay again"
	case e.Marks && e.MaxAge > 0 && e.First > 1 && wanted.Before(e.Now.Add(-e.MaxAge)): // replaced marks hide whether any row has gone
		return fmt.Sprintf("keeps rows for %s, and older ones are not replayed", spec.DurationText(e.MaxAge))
	case e.Marks, replaced && e.MaxAge == 0 && !e.OwnTTLs && !e.Evicts:
		return ""
	case e.First > 1 && wanted.Before(kept):
		return fmt.Sprintf("no longer has what was stored before %s, %s", moment(kept), outcome)
	case replaced && !e.OwnTTLs:
		return ""
	case cursor.Missed+cursor.Unsure > 0 || e.Holes > 0:
		return "has had messages deleted or overwritten, which may have been in this span, " + outcome
	}
	return ""
}

// tableTimes finds the records that did not see a table as it was at their own time.
type tableTimes struct {
	join        *spec.Spec
	firstRecord time.Time
	tables      []tableTime
}

type tableTime struct {
	first time.Time // when its first change was stored
	// newest has, by shard, when the newest change that the shard has had was stored.
	newest []time.Time
	// early counts the records that came after a change that was stored later than they were. from and to are
	// their first and last stored times.
	early    uint64
	from, to time.Time
}

func newTableTimes(join *spec.Spec) *tableTimes {
	t := &tableTimes{join: join, tables: make([]tableTime, len(join.Tables))}
	for i := range t.tables {
		t.tables[i].newest = make([]time.Time, spec.TopologyOf(join).Count())
	}
	return t
}

// note takes the stored time of a record or a change that a shard gets.
func (t *tableTimes) note(input int, stored time.Time, shard int) {
	if spec.KindOf(t.join, input).IsTable() {
		table := &t.tables[input-len(t.join.Sources)]
		if table.first.IsZero() || stored.Before(table.first) {
			table.first = stored
		}
		if stored.After(table.newest[shard]) {
			table.newest[shard] = stored
		}
		return
	}
	t.firstRecord = cmp.Or(t.firstRecord, stored)
	for i := range t.tables {
		if table := &t.tables[i]; table.newest[shard].After(stored) {
			table.early, table.from, table.to = table.early+1, cmp.Or(table.from, stored), stored
		}
	}
}

func (t *tableTimes) warnings(m *mark.Mark, in *streamInput) (texts []string) {
	for i, table := range t.tables {
		switch name := t.join.Tables[i].Name; {
		case t.join.Tables[i].Time != "":
		case table.early > 0:
			texts = append(texts, fmt.Sprintf("table %s no longer has all its earlier values, so %s, stored from %s to %s, saw the table as it was later. "+
				"A bucket keeps earlier values with nats kv edit --history", name, plural(table.early, "record"), moment(table.from), moment(table.to)))
		case len(t.join.Sources) == 0 && slices.MaxFunc(table.newest, time.Time.Compare).After(in.until):
			texts = append(texts, fmt.Sprintf("table %s no longer has all its earlier values, so the rows have its changes from after %s too", name, moment(in.until)))
		case m.Tables[i].Misses > 0 && t.firstRecord.Before(table.first):
			texts = append(texts, fmt.Sprintf("table %s was empty until %s, so earlier records found nothing in it. "+
				"A join that is created now loads the table first, and so gives them today's values", name, moment(table.first)))
		case m.Tables[i].Misses > 0 && in.mayHaveLostKeys(len(t.join.Sources)+i, t.firstRecord):
			texts = append(texts, fmt.Sprintf("table %s no longer has all its earlier values, so the records that found nothing in it may have needed keys that have been purged since", name))
		}
	}
	return texts
}
