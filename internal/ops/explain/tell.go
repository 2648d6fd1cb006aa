package explain

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// tell returns a story's lines: a heading, a paragraph a record, and then
// whatever else bears on the key.
func (q *search) tell(st *story) []string {
	h, records := q.searchedShards[st.shard], st.inOrder()
	noun, of := "record", ""
	if q.Table != "" {
		noun, of = "change", " of table "+q.Table
	}
	found := english.Plural(len(records), noun, "")
	if len(records) == 0 {
		found = "no " + noun + " found"
	} else if st.floor != nil {
		found = "the newest " + found + "; for more, use --limit or --until"
	}
	lines := []string{fmt.Sprintf("key %s%s, shard %d: %s", st.key, of, st.shard, found)}

	for _, r := range records {
		if !h.faithful {
			r.replayed.discount(h)
		}
	}
	for _, r := range records {
		lines = append(lines, "", r.heading(st.shard))
		if r.body != "" {
			lines = append(lines, "  "+r.body)
		}
		fate := q.fate(r, h)
		lines = append(lines, "  "+fate.text)
		for _, line := range slices.Concat(h.lookups(r), h.rows(r)) {
			lines = append(lines, "  "+line)
		}
		for _, source := range fate.missing {
			if cause := h.cause(r, source, records); cause != "" {
				lines = append(lines, "  cause: "+cause)
			}
		}
	}

	lines = append(lines, st.windows.lines(h)...)
	for _, e := range st.entries {
		lines = append(append(lines, ""), e.lines()...)
	}

	return append(lines, q.notes(st, h)...)
}

// notes returns the lines that end a story.
func (q *search) notes(st *story, h *searchedShard) (lines []string) {
	notes := slices.Concat(st.hints, q.unseen, q.caveats(h), q.unpassedNotes(h))
	if plain := st.key.asNumbers(); !slices.Equal(plain, st.key) {
		notes = slices.Insert(notes, 0, fmt.Sprintf("only a string has this key: as a number it is the key %s", plain))
	}
	if len(notes) > 0 {
		lines = append(lines, "")
	}
	for _, note := range notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

func (r *finding) heading(searchedShard int) string {
	text := r.source + " " + position(r.Position)
	switch {
	case r.unrouted != nil:
		text = fmt.Sprintf("%s, at %d in stream %s", r.source, r.Seq, r.unrouted.stream)
	case r.wholeRow:
		text = "the row of " + text
	case r.shard != searchedShard:
		text += " of shard " + strconv.Itoa(r.shard)
	}
	if !r.dated.IsZero() {
		text += ", dated " + moment(r.dated)
	}
	text += ", stored " + moment(r.stored)
	if r.retried {
		text += ", fed again " + moment(r.logged)
	}
	return text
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
