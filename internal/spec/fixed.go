package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// setting is a fixed setting, which cannot change once a join is created. was is its value at
// creation, and now is its value in a file.
type setting struct{ name, was, now string }

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// Refusal is a fixed setting that a file would change.
type Refusal struct{ Setting, Was, Now string }

// CheckChange returns an [*Error] if a join that was created with the settings created cannot
// continue with s, because a fixed setting differs.
func (s *Spec) CheckChange(created *Spec) error {
	if s == nil || created == nil {
		return &Error{Problem: "a Spec is nil: get one from join.Load or join.Parse"}
	}
	return s.refuse(Refusals(created, s))
}

// CheckFixed is like [Spec.CheckChange], but allows a table to keep more fields than before. It is
// for a shard's state, which can continue with whatever fields its tables have kept.
func CheckFixed(s, created *Spec) error { return s.refuse(changedFixed(created, s)) }

// CheckReconfigure is [CheckFixed] for a running operator, whose number of shards changes only when it is divided.
func CheckReconfigure(s, running *Spec) error {
	if s.Shards != running.Shards {
		return s.refuse([]Refusal{{"shards", strconv.Itoa(running.Shards), strconv.Itoa(s.Shards)}})
	}
	return CheckFixed(s, running)
}

func (s *Spec) refuse(refusals []Refusal) error {
	if len(refusals) == 0 {
		return nil
	}
	r := refusals[0]
	return &Error{Problem: fmt.Sprintf(
		"join %q was created with %s: %s, but this file says %s: restore it, or pick a new name", s.Name, r.Setting, r.Was, r.Now)}
}

// Refusals returns the fixed settings in which a file differs from a join.
func Refusals(created, s *Spec) []Refusal {
	refusals := changedFixed(created, s)
	for i := range min(len(s.Tables), len(created.Tables)) {
		if was, now := &created.Tables[i], &s.Tables[i]; now.Bucket == "" && Widens(was, now) { // a bucket is loaded again
			refusals = append(refusals, Refusal{"tables." + now.Name + " keeping only", list(Kept(was)), cmp.Or(strings.Join(Kept(now), ", "), "to keep all")})
		}
	}
	return refusals
}

func changedFixed(created, s *Spec) (refusals []Refusal) {
	fixed := []setting{
		{"window", WindowText(created.Window), WindowText(s.Window)},
		{"window.updates", updatesText(created.Window, s.Window), updatesText(s.Window, s.Window)},
		{"match", string(created.Match), string(s.Match)},
		{"sources", list(created.SourceNames()), list(s.SourceNames())},
		{"tables", list(InputNames(created)[len(created.Sources):]), list(InputNames(s)[len(s.Sources):])},
	}
	for i := range min(len(s.Sources), len(created.Sources)) {
		fixed = append(fixed, fixedInput("sources."+s.Sources[i].Name, &created.Sources[i], &s.Sources[i])...)
	}
	for i := range min(len(s.Tables), len(created.Tables)) {
		fixed = append(fixed, fixedTable(&created.Tables[i], &s.Tables[i])...)
	}
	// Without any pick, match: all makes rows as records arrive. The first source's records that
	// are still waiting for their windows to close would then get no rows.
	if i := slices.IndexFunc(created.Sources, func(s Source) bool { return s.Pick != "" }); i >= 0 && s.Match == MatchAll && !Picks(s) {
		fixed = append(fixed, setting{"sources." + created.Sources[i].Name + ".pick", string(created.Sources[i].Pick), ""})
	}
	for _, f := range fixed {
		if f.was != f.now {
			refusals = append(refusals, Refusal{f.name, cmp.Or(f.was, "none"), cmp.Or(f.now, "none")})
		}
	}
	return refusals
}

func fixedInput(path string, was, now *Source) []setting {
	fixed := append([]setting{
		{path + ".key", list(was.Key), list(now.Key)},
		{path + ".time", was.Time, now.Time},
		{path + ".compute for its key and time", placingText(was), placingText(now)},
		{path + ".each", was.Each.text(), now.Each.text()},
		{path + ".hold", holdText(was), holdText(now)},
		{path + ".from.join", was.From.Join, now.From.Join},
		{path + ".from.subject", was.From.Subject, now.From.Subject},
		{path + ".from.start", was.From.Start, now.From.Start},
	}, fixedFormat(path, was, now)...)
	// Streams may be added and left out. But wholly other streams may be copies, whose records would be repeats.
	if was.From.Stream != "" && now.From.Stream != "" && !sharesStream(was.From, now.From) {
		fixed = append(fixed, setting{path + ".from.stream", strings.Join(NamedStreams(was.From), ", "), strings.Join(NamedStreams(now.From), ", ")})
	}
	return fixed
}

func fixedTable(was, now *Table) []setting {
	path := "tables." + now.Name
	return append([]setting{
		{path + ".bucket", was.Bucket, now.Bucket},
		{path + ".by", list(was.By), list(now.By)},
		{path + ".many", list(was.Many), list(now.Many)},
		{path + ".compute for its many", placingText(&Source{Key: was.Many, Compute: was.Compute}), placingText(&Source{Key: now.Many, Compute: now.Compute})},
	}, fixedInput(path, &was.Source, &now.Source)...)
}

// Widens reports whether a table keeps a field under the settings now that it did not keep under
// the settings was.
func Widens(was, now *Table) bool {
	before, after := Kept(was), Kept(now)
	return before != nil && (after == nil || slices.ContainsFunc(after, func(field string) bool { return !slices.Contains(before, field) }))
}
