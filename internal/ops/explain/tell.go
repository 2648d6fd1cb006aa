package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// tell returns the report of a key's records.
func (q *search) tell(st *story) *Report {
	h, records := q.searchedShards[st.shard], st.inOrder()
	noun := "record"
	if q.Table != "" {
		noun = "change"
	}
	report := q.newReport(st)
	report.Summary, report.Earlier = english.Plural(len(records), noun, ""), st.floor != nil
	if len(records) == 0 {
		report.Summary = "no " + noun + " found"
	} else if report.Earlier {
		report.Summary = "the newest " + report.Summary + "; for more, use --limit or --until"
	}
	for _, r := range records {
		if !h.faithful {
			r.replayed.discount(h)
		}
	}
	for _, r := range records {
		report.Records = append(report.Records, q.tellRecord(r, h, records))
	}
	report.Windows, report.Entries = st.windows.tell(h), append(report.Entries, st.entries...)
	return report
}

// newReport returns a report with only a key and its notes.
func (q *search) newReport(st *story) *Report {
	notes := []string{}
	if plain := st.key.asNumbers(); !slices.Equal(plain, st.key) {
		notes = append(notes, fmt.Sprintf("only a string has this key: as a number it is the key %s", plain))
	}
	h := q.searchedShards[st.shard]
	notes = append(notes, slices.Concat(st.hints, q.unseen, q.caveats(h), q.unpassedNotes(h))...)
	return &Report{Key: append(Key{}, st.key...), Table: q.Table, Shard: st.shard, Records: []Record{}, Entries: []Entry{}, Notes: notes}
}

func (q *search) tellRecord(r *finding, h *searchedShard, all []*finding) Record {
	fate := q.fate(r, h)
	told := Record{
		Source: r.source, Shard: &r.shard, Seq: r.Seq, Index: r.Index, WholeRow: r.wholeRow, Dated: r.dated.UTC(), Stored: r.stored.UTC(), Excerpt: r.body,
		Outcome: fate.outcome, Probably: fate.probably, Fate: fate.String(), Reason: fate.reason, Missing: fate.missing, Lookups: h.lookups(r), Rows: h.rows(r),
	}
	if r.unrouted != nil {
		told.Shard, told.Stream = nil, r.unrouted.stream
	}
	if r.retried {
		told.FedAgain = r.logged.UTC()
	}
	if r.held != nil {
		told.Until = cmp.Or(r.held.onHold, r.held.until).UTC()
	} else if r.queued != nil {
		told.Until = r.queued.until.UTC()
	}
	if fate.outcome == isWaiting {
		told.Missing = r.held.missing
	}
	for _, source := range fate.missing {
		if cause := h.cause(r, source, all); cause != "" {
			told.Causes = append(told.Causes, cause)
		}
	}
	return told
}

// caveats say what the search could not see, and what holds the shard up.
func (q *search) caveats(h *searchedShard) (notes []string) {
	switch state := q.status.Shards[h.number]; {
	case h.damage != nil:
		notes = append(notes, fmt.Sprintf("the shard is damaged, so its waiting records are unknown: %s; see worker status", h.damage))
	case state.Stopped != "":
		notes = append(notes, fmt.Sprintf("the shard has stopped: %s; see worker status", state.Stopped))
	case state.Owner == "":
		notes = append(notes, "no worker owns the shard, so nothing joins or times out for now")
	}
	if q.Table != "" && q.status.Shards[h.number].Backlog > 0 {
		notes = append(notes, "the shard has a backlog, which may change what the table holds")
	}
	if router := q.status.Router; router != nil {
		for _, source := range router.Sources {
			switch {
			case source.Problem != "":
				notes = append(notes, fmt.Sprintf("the router cannot read %s from stream %s: %s", source.Name, source.Stream, source.Problem))
			case source.Loading:
				notes = append(notes, fmt.Sprintf("table %s is still loading from stream %s, so it lacks keys, and no record is joined yet", source.Name, source.Stream))
			case source.Backlog > 0:
				notes = append(notes, fmt.Sprintf("the router is %s behind in stream %s, so records of %s may be yet to come",
					english.Plural(int(source.Backlog), "message", ""), source.Stream, source.Name))
			}
		}
	}
	switch {
	case q.Table != "" && h.log.First > 1:
		notes = append(notes, "the log has been trimmed, so earlier changes are listed only if they have a dead letter")
	case h.log.First > h.log.Last && h.log.Last > 0:
		notes = append(notes, "the whole log has been trimmed, so only records that wait or have a dead letter are listed")
	case h.log.First > 1 && q.Since.Before(h.log.FirstStamp):
		notes = append(notes, fmt.Sprintf("the log has been trimmed up to %s, so earlier records are listed only if they wait or have a dead letter", moment(h.log.FirstStamp)))
	}
	if !q.Since.IsZero() {
		notes = append(notes, "records stored before "+moment(q.Since)+" are left out")
	}
	if !q.Until.IsZero() {
		notes = append(notes, "records stored after "+moment(q.Until)+" are left out")
	}
	return notes
}

// position names a record by its entry in the log, and its place in a packed one. A record that was
// passed on is named by the entry that it came after.
func position(p record.Position) string {
	if shardlog.IsPassed(p) {
		return fmt.Sprintf("#%d+%d", p.Seq, p.Index-shardlog.PassedIndex+1)
	}
	if p.Index == 0 {
		return fmt.Sprintf("#%d", p.Seq)
	}
	return fmt.Sprintf("#%d.%d", p.Seq, p.Index)
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999Z") }

// length writes a duration as exactly as a reader cares for.
func length(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "under 1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.3g s", d.Round(100*time.Millisecond).Seconds())
	default:
		return spec.DurationText(d.Round(time.Second))
	}
}
