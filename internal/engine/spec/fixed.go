package spec

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// setting is one that is fixed, as the join was created and as a file has it.
type setting struct{ name, was, now string }

// CheckChange returns an [*Error] if a join created with the given settings
// cannot go on with these, because one that is fixed differs.
func (s *Spec) CheckChange(created *Spec) error {
	list := func(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
	fixed := []setting{
		{"shards", strconv.Itoa(created.Shards), strconv.Itoa(s.Shards)},
		{"match", string(created.Match), string(s.Match)},
		{"sources", list(created.SourceNames()), list(s.SourceNames())},
	}
	for i := range min(len(s.Sources), len(created.Sources)) {
		was, now := created.Sources[i], s.Sources[i]
		path := "sources." + now.Name
		fixed = append(fixed,
			setting{path + ".key", list(was.Key), list(now.Key)},
			setting{path + ".time", was.Time, now.Time},
			setting{path + ".from.subject", was.From.Subject, now.From.Subject},
			setting{path + ".from.start", was.From.Start, now.From.Start},
		)
		fixed = append(fixed, fixedFormat(path, &was, &now)...)
		// A subject is in one stream, so naming the stream later changes nothing.
		if was.From.Stream != "" && now.From.Stream != "" {
			fixed = append(fixed, setting{path + ".from.stream", was.From.Stream, now.From.Stream})
		}
	}
	for _, f := range fixed {
		if f.was != f.now {
			return &Error{Problem: fmt.Sprintf(
				"join %q was created with %s: %s, but this file says %s: restore it, or pick a new name",
				s.Name, f.name, cmp.Or(f.was, "none"), cmp.Or(f.now, "none"))}
		}
	}
	return nil
}
