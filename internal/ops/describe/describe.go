// Package describe says in words what a join file will do.
package describe

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/worker/memory"
)

// Join returns a line for each thing that a user should check.
func Join(join *spec.Spec) []string {
	lines := []string{
		fmt.Sprintf("join %s is valid", join.Name),
		"key:     " + KeyWithOrigin(join),
		"match:   " + match(join),
		"row:     " + row(join),
		"wait:    " + wait(join),
		"time:    " + clock(join),
	}
	for i := range join.Sources {
		lines = append(lines, "source:  "+source(join, i))
	}
	limit := uint64(join.WaitingLimit())
	lines = append(lines,
		fmt.Sprintf("memory:  at most %s of waiting records a shard, so %s on a worker that owns all %d, which then needs %s",
			humanize.Bytes(limit), humanize.SIWithDigits(float64(limit)*float64(join.Shards), 2, "B"), join.Shards,
			humanize.SIWithDigits(memory.Needed(join), 2, "B")),
		fmt.Sprintf("output:  rows on %s and dead letters on %s, kept for %s in stream %s",
			names.Rows(join.Name), names.DeadLetters(join.Name), Duration(join.Output.MaxAge), names.OutStream(join.Name)),
	)
	return append(lines, Forwarding(join)...)
}

// KeyWithOrigin names the key, saying so if it was inferred.
func KeyWithOrigin(join *spec.Spec) string {
	if join.KeyInferred {
		return spec.KeyText(join) + " (inferred from the fields that all sources share)"
	}
	return spec.KeyText(join)
}

// Duration writes a duration as a join file would.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	if d > day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func match(join *spec.Spec) string {
	switch anchor := join.Sources[0].Name; {
	case join.Match == spec.MatchAll:
		return "all: a row for every combination of records in the window of a record of " + anchor
	case join.Match == spec.MatchCollect:
		return "collect: a row for each record of " + anchor + " when its window closes, with its matches in arrays"
	case join.Duplicates == spec.DuplicatesReplace:
		return "one record from each source; a second replaces the first, which becomes a dead letter"
	default:
		return "one record from each source; a second becomes a dead letter"
	}
}

func row(join *spec.Spec) string {
	if len(join.Select) == 0 {
		return "each source's whole record, under its name"
	}
	return strings.Join(join.Select, ", ")
}

func wait(join *spec.Spec) string {
	switch {
	case join.Match != spec.MatchOne:
		var windows []string
		for _, s := range join.Sources[1:] {
			windows = append(windows, fmt.Sprintf("%s from %s before to %s after %s", s.Name, Duration(s.Before), Duration(s.After), join.Sources[0].Name))
		}
		return strings.Join(windows, "; ")
	case join.Retries == 0:
		return Duration(join.Timeout) + " in all, with no retry"
	default:
		return fmt.Sprintf("%s in all: a timeout of %s, and %s", Duration(join.Wait(0)), Duration(join.Timeout), english.Plural(join.Retries, "retry", ""))
	}
}

func clock(join *spec.Spec) string {
	if !join.Timed() {
		return "when JetStream first stored each record"
	}
	return fmt.Sprintf("each record's own, up to %s out of order; a source silent for %s stops holding back the clock",
		Duration(join.Lateness), Duration(join.Idle))
}

func source(join *spec.Spec, i int) string {
	s := join.Sources[i]
	text := fmt.Sprintf("%s, on join.%s.in.<shard>.%s", s.Name, join.Name, s.Name)
	if join.Routed() {
		text = fmt.Sprintf("%s, from %s (start: %s)", s.Name, s.From.Subject, s.From.Start)
	}
	switch s.Format {
	case spec.FormatText:
		text += `, as text: each body is the field "body", or "raw" if it is not UTF-8`
	case spec.FormatProtobuf:
		text += fmt.Sprintf(", as protobuf %s of %s", s.Proto.Message, s.Proto.File)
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
	if s.Optional {
		text += ", optional"
	}
	switch {
	case spec.StandsAlone(join, i):
		return text + "; an unmatched record makes a row by itself"
	case s.Unmatched == spec.UnmatchedDrop:
		return text + "; an unmatched record is dropped and counted"
	default:
		return text + "; an unmatched record becomes a dead letter"
	}
}
