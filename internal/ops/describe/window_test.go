package describe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const hourly = "sources: {a: {}}\nkey: k\nwindow: 1h\n"

func TestAWindowSaysWhatItHolds(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"compute: {x: 'avg(filter(a, .v > 0), .v)'}":       "and holds no records",
		"compute: {x: 'len(distinct(a, .v))'}":             "holds each different value of distinct(a, .v)",
		"compute: {x: 'first(sortBy(a, .v)).v'}":           "holds every record of a, because compute.x, which is `first(sortBy(a, .v)).v`, needs them",
		"compute: {x: 'filter(a, .v == min(map(a, .v)))'}": "holds the records with min(map(a, .v))",
		"select: [k, 'a:v']":                               "holds the field a:v of every record, because select needs them",
	} {
		if got := strings.Join(describe.Join(parse(t, hourly+settings)), "\n"); !strings.Contains(got, want) {
			t.Errorf("%s\ngives\n%s\nwant %q", settings, got, want)
		}
	}
}

func TestWarningsOfWindows(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string][]string{
		"select: [k, start, end as until]":                 {`select: "start" gives an array`, `select: "end" gives an array`},
		"select: [$window.start as start, 'a:end']":        nil,
		"compute: {start: 'min(a, .at)'}\nselect: [start]": nil,
	} {
		if got := describe.Warnings(parse(t, hourly+settings)); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%s\ngives %q, want %q", settings, got, want)
		}
	}
	for window, want := range map[string]int{"1m": 0, "{size: 1m, updates: 1s}": 1} {
		first, reader := parse(t, "sources: {a: {}}\nwindow: "+window), parse(t, "sources: {a: {from: {join: first}}}\nwindow: 1h")
		first.Name = "first"
		if got := describe.ChainWarnings([]*spec.Spec{first, reader}); len(got) != want {
			t.Errorf("a window over the rows of %s gives %q", window, got)
		}
	}
}
