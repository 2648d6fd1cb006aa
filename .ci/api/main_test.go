package main

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const plainTypes = `
type Position struct{ Seq uint64 }
type From struct {
	Position
	Subject string
	line    int
}
func (f From) Start() time.Duration { return 0 }
type Output struct{ From From }
type Match string
const MatchOne Match = "one"
`

const functions = `
const Share = 1.0 / 3
func Parse(text []byte) (*From, error) { return nil, nil }
`

const feed = `package feed
import "example.com/m/pkg/join"
func New(from join.From) {}
func Shard[Text ~string | ~[]byte](key ...Text) {}
`

// released declares its types in pkg/join, and moved has the same API through aliases.
var (
	released = map[string]string{
		"pkg/join/join.go": "package join\nimport \"time\"" + plainTypes + functions,
		"pkg/feed/feed.go": feed,
	}
	moved = map[string]string{
		"internal/spec/spec.go": "package spec\nimport \"time\"" + plainTypes,
		"pkg/join/join.go": `package join
import "example.com/m/internal/spec"
type (
	Position = spec.Position
	From = spec.From
	Output = spec.Output
	Match = spec.Match
)
const MatchOne = spec.MatchOne` + functions,
		"pkg/feed/feed.go": feed,
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// module writes a module's files, with pairs of old and new text replaced.
func module(t *testing.T, files map[string]string, edits ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/m\ngo 1.26\n"), 0o600))
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(strings.NewReplacer(edits...).Replace(text)), 0o600))
	}
	return dir
}

func TestChangesBehindAliases(t *testing.T) {
	baseline := t.TempDir()
	must(t, record(module(t, released), baseline))
	const passes, fails = true, false
	for name, c := range map[string]struct {
		edits  []string
		passes bool
		says   string
	}{
		"only moved":       {nil, passes, "2 packages keep the API"},
		"renamed inside":   {[]string{"type Output struct", "type Sink struct", "spec.Output", "spec.Sink"}, passes, "2 packages keep the API"},
		"field added":      {[]string{"Subject string", "Subject, Stream string"}, passes, "From.Stream: added"},
		"method added":     {[]string{"type Match string", "type Match string\nfunc (Match) Valid() {}"}, passes, "Match.Valid: added"},
		"field removed":    {[]string{"Subject string", ""}, fails, "From.Subject: removed"},
		"field retyped":    {[]string{"Subject string", "Subject int"}, fails, "From.Subject: changed from string to int"},
		"promoted field":   {[]string{"Seq uint64", "Seq int"}, fails, "From.Seq: changed from uint64 to int"},
		"method removed":   {[]string{"Start()", "start()"}, fails, "From.Start: removed"},
		"method retyped":   {[]string{"Start()", "Start(int)"}, fails, "From.Start: changed from func() time.Duration to func(int) time.Duration"},
		"pointer receiver": {[]string{"(f From)", "(f *From)"}, fails, "From.Start: removed"},
		"slice field":      {[]string{"Subject string", "Subject string\nMore []string"}, fails, "From: old is comparable, new is not"},
		"unexported map":   {[]string{"line    int", "line map[int]int"}, fails, "Output: old is comparable, new is not"},
		"constant":         {[]string{`"one"`, `"single"`}, fails, `MatchOne: value changed from "one" to "single"`},
		"fraction":         {[]string{"1.0 / 3", "1.0 / 4"}, fails, "Share: value changed"},
		"signature":        {[]string{"text []byte", "text string"}, fails, "Parse: changed from func([]byte)"},
		"another package":  {[]string{"from join.From", "from join.Output"}, fails, "New: changed from"},
		"type parameter":   {[]string{"~string | ", ""}, fails, "Shard: constraint narrowed"},
		"alias removed":    {[]string{"Output = spec.Output", ""}, fails, "Output: removed"},
		"alias redirected": {[]string{"= spec.Output", "= spec.From"}, fails, "Output.From: removed"},
		"embedded renamed": {[]string{"Position = spec.Position", "Position = spec.Place", "Position", "Place"}, fails, "From embeds Position under the field name Place"},
		"hidden embedding": {[]string{"type Output struct{", "type inner struct{ N int }\ntype Output struct{ *inner;"}, fails, "from the unexported inner"},
		"no public name":   {[]string{"type Output struct{", "type Inner int\ntype Output struct{ In Inner;"}, fails, "exposes example.com/m/internal/spec.Inner"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			err := check(&out, module(t, moved, c.edits...), baseline)
			if err != nil {
				out.WriteString(err.Error())
			}
			if (err == nil) != c.passes || !strings.Contains(out.String(), c.says) {
				t.Errorf("want passing to be %v, and %q; got %v:\n%s", c.passes, c.says, err == nil, &out)
			}
		})
	}
}

func TestRemovedPackageFailsUntilTheNextBaseline(t *testing.T) {
	baseline := t.TempDir()
	smaller := module(t, map[string]string{"pkg/join/join.go": released["pkg/join/join.go"]})
	if err := check(io.Discard, smaller, baseline); err == nil || !strings.Contains(err.Error(), "holds no baseline") {
		t.Errorf("with an empty baseline, got %v", err)
	}
	must(t, record(module(t, released), baseline))
	var out strings.Builder
	if err := check(&out, smaller, baseline); !errors.Is(err, errBroken) || !strings.Contains(out.String(), "pkg/feed: removed") {
		t.Errorf("got %v:\n%s", err, &out)
	}
	must(t, record(smaller, baseline))
	must(t, check(io.Discard, smaller, baseline))
}

func TestBaselineHasEveryPackageAndKeepsTypesComparable(t *testing.T) {
	kept, err := readAPI("baseline", "github.com/jetjoin/jetjoin")
	must(t, err)
	for _, name := range []string{"feed", "join", "jointest", "subjects", "worker"} {
		if kept.sources[kept.publicPrefix()+name] == "" {
			t.Errorf("the baseline lacks %s: it has %v", name, slices.Sorted(maps.Keys(kept.sources)))
		}
	}
	for _, name := range []string{"From", "Output"} {
		changed := api{kept.module, maps.Clone(kept.sources)}
		join, opening := kept.publicPrefix()+"join", "type "+name+" struct {"
		changed.sources[join] = strings.Replace(kept.sources[join], opening, opening+"\nMore []string", 1)
		var out strings.Builder
		if err := compare(&out, "../..", kept, changed); !errors.Is(err, errBroken) || !strings.Contains(out.String(), name+": old is comparable, new is not") {
			t.Errorf("a slice in %s gave %v:\n%s", name, err, &out)
		}
	}
}
