// Package describe says in words what a join file will do.
package describe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Join returns a line for each thing that a user should check.
func Join(join *spec.Spec) []string {
	lines := []string{
		fmt.Sprintf("join %s is valid", join.Name),
		"key:     " + KeyWithOrigin(join),
	}
	switch spec.FormOf(join) {
	case spec.FormView:
		lines = append(lines, viewHeading(join)...)
	case spec.FormWindow:
		lines = append(lines, windowLines(join)...)
	default:
		if lines = append(lines, "match:   "+match(join), "row:     "+row(join)); len(join.Sources) > 1 {
			lines = append(lines, "wait:    "+wait(join))
		}
	}
	if spec.FormOf(join) != spec.FormView {
		lines = append(lines, "time:    "+clock(join))
	}
	words := wordsOf(join)
	for i := range join.Sources {
		lines = append(append(lines, "source:  "+source(join, i)), indented(words.steps(join, i))...)
	}
	for i := len(join.Sources); i < len(spec.Inputs(join)); i++ {
		lines = append(append(lines, "table:   "+origin(join, i)), indented(append(words.steps(join, i), table(join, spec.TableOf(join, i))...))...)
	}
	lines = append(lines, words.ofRow(join)...)
	lines = append(lines, memoryLines(join)...)
	lines = append(lines, fmt.Sprintf("output:  rows on %s and dead letters on %s, kept for %s in stream %s",
		names.Rows(join.Name), names.DeadLetters(join.Name), spec.DurationText(join.Output.MaxAge), names.OutStream(join.Name)))
	lines = append(lines, Forwarding(join)...)
	if join.Query.Subject != "" {
		lines = append(lines, fmt.Sprintf("query:   workers answer on %s as the service %s, so whoever may publish there can read records", join.Query.Subject, names.Service(join.Name)))
	}
	for _, warning := range Warnings(join) {
		lines = append(lines, "warning: "+warning)
	}
	return lines
}

// indented puts lines under the text of the line before them.
func indented(lines []string) []string {
	for i := range lines {
		lines[i] = "         " + lines[i]
	}
	return lines
}

func memoryLines(join *spec.Spec) []string {
	if spec.FormOf(join) == spec.FormView {
		return viewMemory()
	}
	if spec.FormOf(join) == spec.FormWindow {
		return heldLines(join)
	}
	var held []string
	if len(join.Sources) > 1 {
		held = append(held, "waiting records")
	}
	if len(join.Tables) > 0 {
		held = append(held, "tables", "rows that wait for a table")
	}
	if slices.ContainsFunc(join.Sources, func(s spec.Source) bool { return len(s.Dedupe.By) > 0 }) {
		held = append(held, "what dedupe remembers")
	}
	if len(held) == 0 {
		return []string{"memory:  no record waits, so the join holds nothing"}
	}
	lines := []string{"memory:  the join holds " + english.WordSeries(held, "and") + "; what does not fit in the worker's --memory goes to disk"}
	if join.MaxWaiting > 0 {
		lines = append(lines, indented([]string{"past max_waiting of " + humanize.Bytes(uint64(join.MaxWaiting)) + ", a shard's new records become dead letters"})...)
	}
	return lines
}

// KeyWithOrigin names the key, saying so if it was inferred.
func KeyWithOrigin(join *spec.Spec) string {
	if spec.Keyless(join) && spec.FormOf(join) == spec.FormWindow {
		return "none, so all records are in one group"
	}
	if spec.Keyless(join) {
		return "none, so one shard takes every record, and rows keep the order of the input"
	}
	if join.KeyInferred {
		return spec.KeyText(join) + " (inferred from the fields that all sources share)"
	}
	return spec.KeyText(join)
}

func match(join *spec.Spec) string {
	switch anchor := join.Sources[0].Name; {
	case len(spec.Inputs(join)) == 1:
		return "none: each record of " + anchor + " makes a row by itself"
	case len(join.Sources) == 1:
		return "a lookup: each record of " + anchor + " makes a row with what the tables have for it"
	case join.Match == spec.MatchAll && spec.Picks(join):
		return "all: a row for every combination of a record of " + anchor + " and its partners, when its window closes"
	case join.Match == spec.MatchAll:
		return "all: a row for every combination of records in the window of a record of " + anchor
	case join.Match == spec.MatchCollect:
		return "collect: a row for each record of " + anchor + " when its window closes, with its matches in arrays"
	case join.Duplicates == spec.DuplicatesReplace:
		return "one record from each source; a second replaces the first, which becomes a dead letter"
	default:
		return "one record from each source; while one waits, another with the same source and key becomes a dead letter"
	}
}

func row(join *spec.Spec) string {
	if len(join.Select) > 0 {
		return strings.Join(join.Select, ", ")
	}
	text := "each source's whole record, under its name"
	if len(join.Sources) == 0 {
		text = "each table's record or array, under its name"
	} else if len(join.Tables) > 0 {
		text = "each source's and each table's record, under its name"
	}
	for _, c := range join.Compute {
		text += ", then " + c.Name
	}
	return text
}

func wait(join *spec.Spec) string {
	switch {
	case join.Match != spec.MatchOne:
		var windows []string
		for _, s := range join.Sources[1:] {
			windows = append(windows, fmt.Sprintf("%s from %s before to %s after %s", s.Name, spec.DurationText(s.Before), spec.DurationText(s.After), join.Sources[0].Name))
		}
		return strings.Join(windows, "; ")
	case join.Retries == 0:
		return spec.DurationText(join.Timeout) + " in all, with no retry"
	default:
		return fmt.Sprintf("%s in all: a timeout of %s, and %s", spec.DurationText(join.Wait(0)), spec.DurationText(join.Timeout), english.Plural(join.Retries, "retry", ""))
	}
}

func clock(join *spec.Spec) string {
	if !join.Timed() {
		return "when JetStream first stored each record"
	}
	return fmt.Sprintf("each record's own, up to %s out of order; a source silent for %s stops holding back the clock",
		spec.DurationText(join.Lateness), spec.DurationText(join.Idle))
}

// origin says where a source's records or a table's changes come from, and how they are read.
func origin(join *spec.Spec, input int) string {
	s, t := spec.Input(join, input), spec.TableOf(join, input)
	text := fmt.Sprintf("%s, on join.%s.in.<shard>.%s", s.Name, join.Name, s.Name)
	switch {
	case t != nil && t.Bucket != "":
		text = fmt.Sprintf("%s, from the bucket %s", s.Name, t.Bucket)
	case s.From.Join != "":
		text = fmt.Sprintf("%s, from the rows of join %s (start: %s), whose progress this join's time never passes", s.Name, s.From.Join, s.From.Start)
	case t != nil && !join.Routed():
		text = s.Name + ", fed by its name with feeder send or pkg/feed"
	case len(spec.NamedStreams(s.From)) > 1:
		text = fmt.Sprintf("%s, from %s in the streams %s, merged by stored time (start: %s)", s.Name, s.From.Subject, english.WordSeries(spec.NamedStreams(s.From), "and"), s.From.Start)
	case join.Routed():
		text = fmt.Sprintf("%s, from %s (start: %s)", s.Name, s.From.Subject, s.From.Start)
	}
	switch s.Format {
	case spec.FormatText:
		text += `, as text: each body is the field "body", or "raw" if it is not UTF-8`
	case spec.FormatProtobuf:
		text += fmt.Sprintf(", as protobuf %s of %s", s.Proto.Message, s.Proto.File)
		if s.Proto.Framing != spec.FramingNone {
			text += fmt.Sprintf(" (framing: %s)", s.Proto.Framing)
		}
	case spec.FormatDebezium:
		text += `, as Debezium's events: the record is the row in "after"`
	}
	if s.Time != "" {
		text += ", timed by " + s.Time
	}
	if f, err := eventtime.ParseFormat(s.TimeFormat); err == nil && s.TimeFormat != "" {
		text += " as " + f.String()
	}
	if s.TimeZone != "" {
		text += " (in " + s.TimeZone + " where the time does not fix its own zone)"
	}
	return text
}

func source(join *spec.Spec, i int) string {
	s, text := join.Sources[i], origin(join, i)
	if s.Optional {
		text += ", optional"
	}
	if s.Pick != "" {
		text += fmt.Sprintf("; only the %s in a window is a partner, and a record that loses to another is dropped and counted", s.Pick)
	}
	switch {
	case spec.FormOf(join) == spec.FormWindow:
		return text + unmatchedInWindow(join, i)
	case len(join.Sources) == 1:
		return text
	case spec.StandsAlone(join, i):
		return text + "; an unmatched record makes a row by itself"
	case s.Unmatched == spec.UnmatchedDrop:
		return text + "; an unmatched record is dropped and counted"
	default:
		return text + "; an unmatched record becomes a dead letter"
	}
}
