package describe

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// table says how a table is looked up and held.
func table(join *spec.Spec, t *spec.Table) []string {
	lines := lookupLines(join, t)
	if t.Time != "" {
		text := "history: a row takes the version in force at the time of " + join.Sources[spec.Anchor].Name
		if t.Wait > 0 {
			text += ", and waits up to " + spec.DurationText(t.Wait) + " for a later change of its key, or for the table to be " + spec.DurationText(join.Lateness) + " past it"
		}
		lines = append(lines, text)
	}
	kept, until := "whole records", "until they are deleted"
	if fields := spec.Kept(t); fields != nil {
		kept = "only " + strings.Join(fields, ", ")
	}
	if t.Expire > 0 {
		until += " or have not changed for " + spec.DurationText(t.Expire)
	}
	if t.MaxHeld > 0 {
		until += fmt.Sprintf("; past max_held of %s a shard is blocked, and evicts nothing", humanize.SIWithDigits(float64(t.MaxHeld), 2, "B"))
	}
	return append(lines, "holds: "+kept+", "+until)
}

func placement(join *spec.Spec, t *spec.Table) string {
	why := "by is not the join's key"
	switch {
	case spec.Divided(join, t) && spec.HasMany(t):
		return "divided: by is the join's key, so one shard holds each record, and the others get only its key, in case it has moved"
	case spec.Divided(join, t):
		return "divided: by is the join's key, so each shard holds only its own keys"
	case join.Shards == 1:
		return "copied: the one shard holds all of it"
	case spec.Rekeyed(t), spec.HasMany(t) && spec.SharesKeys(t):
		why = "its key is not the bucket's own"
	}
	return fmt.Sprintf("copied: %s, so each of the %d shards holds all of it, which takes %[2]d times the memory, and %[2]d writes for each change", why, join.Shards)
}

func miss(t *spec.Table) string {
	text := "miss: a row whose key it lacks "
	if t.Wait > 0 {
		text += "waits up to " + spec.DurationText(t.Wait) + ", and then "
	}
	switch {
	case t.Optional:
		return text + "comes with nulls"
	case t.Unmatched == spec.UnmatchedDrop:
		return text + "is dropped and counted"
	default:
		return text + "becomes a not_found dead letter"
	}
}
