// Package describe says in words what a join file will do.
package describe

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// Join returns a line for each thing that a user should check.
func Join(spec *join.Spec) []string {
	lines := []string{
		fmt.Sprintf("join %s is valid", spec.Name),
		"key:     " + KeyWithOrigin(spec),
		"match:   " + match(spec),
		"row:     " + row(spec),
		"wait:    " + wait(spec),
		"time:    " + clock(spec),
	}
	for i := range spec.Sources {
		lines = append(lines, "source:  "+source(spec, i))
	}
	limit := uint64(spec.WaitingLimit())
	return append(lines,
		fmt.Sprintf("memory:  at most %s of waiting records a shard, so %s on a worker that owns all %d",
			humanize.Bytes(limit), humanize.SIWithDigits(float64(limit)*float64(spec.Shards), 2, "B"), spec.Shards),
		fmt.Sprintf("output:  rows on %s and dead letters on %s, kept for %s in stream %s",
			subjects.Rows(spec.Name), subjects.DeadLetters(spec.Name), Duration(spec.Output.MaxAge), subjects.OutStream(spec.Name)),
	)
}

// Key names a join's key: as one list if the sources agree, else by source.
func Key(spec *join.Spec) string {
	var bySource []string
	first, agree := strings.Join(spec.Sources[0].Key, ", "), true
	for _, source := range spec.Sources {
		key := strings.Join(source.Key, ", ")
		bySource, agree = append(bySource, key+" in "+source.Name), agree && key == first
	}
	if agree {
		return first
	}
	return strings.Join(bySource, "; ")
}

// KeyWithOrigin is Key, saying so if it was inferred.
func KeyWithOrigin(spec *join.Spec) string {
	if spec.KeyInferred {
		return Key(spec) + " (inferred from the fields that all sources share)"
	}
	return Key(spec)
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

func match(spec *join.Spec) string {
	switch anchor := spec.Sources[0].Name; {
	case spec.Match == join.MatchAll:
		return "all: a row for every combination of records in the window of a record of " + anchor
	case spec.Match == join.MatchCollect:
		return "collect: a row for each record of " + anchor + " when its window closes, with its matches in arrays"
	case spec.Duplicates == join.DuplicatesReplace:
		return "one record from each source; a second replaces the first, which becomes a dead letter"
	default:
		return "one record from each source; a second becomes a dead letter"
	}
}

func row(spec *join.Spec) string {
	if len(spec.Select) == 0 {
		return "each source's whole record, under its name"
	}
	return strings.Join(spec.Select, ", ")
}

func wait(spec *join.Spec) string {
	switch {
	case spec.Match != join.MatchOne:
		var windows []string
		for _, s := range spec.Sources[1:] {
			windows = append(windows, fmt.Sprintf("%s from %s before to %s after %s", s.Name, Duration(s.Before), Duration(s.After), spec.Sources[0].Name))
		}
		return strings.Join(windows, "; ")
	case spec.Retries == 0:
		return Duration(spec.Timeout) + " in all, with no retry"
	default:
		return fmt.Sprintf("%s in all: a timeout of %s, and %s", Duration(spec.Wait(0)), Duration(spec.Timeout), english.Plural(spec.Retries, "retry", ""))
	}
}

func clock(spec *join.Spec) string {
	if !spec.Timed() {
		return "when JetStream first stored each record"
	}
	return fmt.Sprintf("each record's own, up to %s out of order; a source silent for %s stops holding back the clock",
		Duration(spec.Lateness), Duration(spec.Idle))
}

func source(spec *join.Spec, i int) string {
	s := spec.Sources[i]
	text := fmt.Sprintf("%s, on join.%s.in.<shard>.%s", s.Name, spec.Name, s.Name)
	if spec.Routed() {
		text = fmt.Sprintf("%s, from %s (start: %s)", s.Name, s.From.Subject, s.From.Start)
	}
	if s.Time != "" {
		text += ", timed by " + s.Time
	}
	if s.Optional {
		text += ", optional"
	}
	for j, other := range spec.Sources {
		if j != i && !other.Optional {
			if s.Unmatched == join.UnmatchedDrop {
				return text + "; an unmatched record is dropped and counted"
			}
			return text + "; an unmatched record becomes a dead letter"
		}
	}
	return text + "; an unmatched record makes a row by itself"
}
