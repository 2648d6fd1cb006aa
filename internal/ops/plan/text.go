package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Lines words the plan.
func (p *Plan) Lines() (lines []string) {
	switch {
	case !p.Exists:
		return []string{fmt.Sprintf("join %s does not exist on this server: worker run would create it", p.Join)}
	case len(p.Changes) == 0:
		lines = []string{fmt.Sprintf("join %s: no difference from the running settings", p.Join)}
	default:
		lines = []string{fmt.Sprintf("join %s: %s", p.Join, english.Plural(len(p.Changes), "difference", ""))}
	}
	for _, c := range p.Changes {
		lines = append(lines, "  "+c.String(), "    "+c.Effect())
	}
	if p.Replay != nil {
		lines = append(lines, p.replayLines()...)
	}
	for _, note := range p.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

func (c Change) String() string { return fmt.Sprintf("%s: %s -> %s", c.Setting, c.From, c.To) }

// Effect says when a change is made, and what it deletes.
func (c Change) Effect() string {
	switch {
	case c.By == ByNothing:
		return "refused: " + c.Refused
	case c.Growth != nil:
		return "only worker apply --yes sets it, and it cannot be undone: " + c.Growth.String()
	case c.By == ByApply:
		return "only worker apply --yes sets it: it deletes " + c.Loss()
	case c.By == ByRun:
		return "the first worker that starts with this file sets it, and so does worker apply"
	case changesStreams(c):
		return "the router changes when a worker with this file runs it, and reads no more of a stream that a list leaves out"
	case c.MessagesDeleted > 0:
		return fmt.Sprintf("each shard changes when a worker with this file takes it, which deletes up to %s of settled input", c.messages())
	}
	return "each shard changes when a worker with this file takes it"
}

// Loss says what would be deleted by a change that needs confirmation.
func (c Change) Loss() string {
	if c.Setting == provision.SettingMaxBytes {
		return fmt.Sprintf("the oldest rows and dead letters, about %s", c.messages())
	}
	if c.MessagesDeleted == 0 {
		return "every row and dead letter at the age of " + c.To
	}
	return fmt.Sprintf("%s of rows and dead letters at once, and every other at the age of %s", c.messages(), c.To)
}

func (c Change) messages() string {
	return english.Plural(int(c.MessagesDeleted), "stored message", "")
}

func (r *Replay) replayLines() []string {
	lines := []string{"", fmt.Sprintf("replayed %s", english.Plural(int(r.Records), "record", "")),
		fmt.Sprintf("  by the running settings: %s, %s", english.Plural(int(r.RowsBefore), "row", ""), english.Plural(int(r.DeadBefore), "dead letter", "")),
		fmt.Sprintf("  by this file:            %s, %s", english.Plural(int(r.RowsAfter), "row", ""), english.Plural(int(r.DeadAfter), "dead letter", ""))}
	if r.RowsGained+r.RowsLost+r.RowsChanged+r.RowsUndecided == 0 {
		lines = append(lines, "no difference in the rows")
	} else {
		lines = append(lines, fmt.Sprintf("rows: %d gained, %d lost, %d changed", r.RowsGained, r.RowsLost, r.RowsChanged))
	}
	if r.RowsUndecided > 0 {
		lines[len(lines)-1] += fmt.Sprintf(", and %d that one file still waits to decide", r.RowsUndecided)
	}
	for _, row := range r.Examples.Gained {
		lines = append(lines, "  gained   "+excerpt(row, 0))
	}
	for _, row := range r.Examples.Lost {
		lines = append(lines, "  lost     "+excerpt(row, 0))
	}
	for _, row := range r.Examples.Changed {
		alike := 0
		for alike < min(len(row.Before), len(row.After)) && row.Before[alike] == row.After[alike] {
			alike++
		}
		lines = append(lines, "  changed  "+excerpt(row.Before, alike), "       to  "+excerpt(row.After, alike))
	}
	if len(r.Timeouts) > 0 {
		lines = append(lines, "records that would find all their partners, by the whole wait:")
	}
	for _, t := range r.Timeouts {
		wait := time.Duration(t.Seconds * float64(time.Second)).Round(time.Microsecond)
		line := fmt.Sprintf("  %-8s %5.1f%%", spec.DurationText(wait), 100*t.Joined)
		if t.ThisFile {
			line += "  this file"
		}
		lines = append(lines, line)
	}
	return lines
}

// excerpt cuts a long row down to the part around a place.
func excerpt(row []byte, around int) string {
	const most = 200
	from := max(min(around-most/2, len(row)-most), 0)
	to := min(from+most, len(row))
	text := strings.ToValidUTF8(string(row[from:to]), "")
	if from > 0 {
		text = "…" + text
	}
	if to < len(row) {
		text += "…"
	}
	return text
}
