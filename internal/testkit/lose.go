package testkit

import (
	"regexp"
	"testing"
)

// LoseJoin deletes a join's streams as a disaster would, with no regard for its workers and readers.
func LoseJoin(t testing.TB, f *Fixture, join string) {
	t.Helper()
	own := regexp.MustCompile(`^((KV_|OBJ_)JOIN_` + join + `|JOIN_` + join + `_(OUT|IN_\d+))$`)
	var streams []string
	for name := range f.JS.StreamNames(t.Context()).Name() {
		streams = append(streams, name)
	}
	for _, name := range streams {
		if own.MatchString(name) {
			Must(t, f.JS.DeleteStream(t.Context(), name))
		}
	}
}
