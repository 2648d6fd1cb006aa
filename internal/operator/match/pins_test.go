package match_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/version"
)

var addPins = flag.Bool("pin", false, "pin the hashes of transcripts that have none yet")

// pinFile has a line for each transcript: the hash of its decisions, and its name.
// Running joins have marks with such hashes, so once a version is released, a line of
// its file is never changed or removed.
func pinFile(rules version.Number) string { return fmt.Sprintf("testdata/rules-%d.pins", rules) }

func readPins(t *testing.T, rules version.Number) map[string]string {
	pins := map[string]string{}
	for line := range strings.Lines(string(readFile(t, pinFile(rules)))) {
		hash, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		pins[name] = hash
	}
	return pins
}

// hashOf plays a transcript, whether or not it gives the outcomes that it lists.
func hashOf(t *testing.T, rules version.Number, script string) string {
	tr := &transcript{t: lenient{t}, rules: rules}
	tr.play(script)
	return fmt.Sprintf("%016x", tr.hash)
}

type lenient struct{ *testing.T }

func (lenient) Errorf(string, ...any) {}

func TestDecisionsArePinned(t *testing.T) {
	for rules := version.First; rules <= version.Newest; rules++ {
		t.Run(fmt.Sprint(rules), func(t *testing.T) { checkPins(t, rules) })
	}
}

func checkPins(t *testing.T, rules version.Number) {
	pins := readPins(t, rules)
	for name, script := range transcripts(t, rules) {
		switch got, want := hashOf(t, rules, script), pins[name]; {
		case want == "" && *addPins:
			if err := os.WriteFile(pinFile(rules), fmt.Appendln(readFile(t, pinFile(rules)), got, name), 0o644); err != nil {
				t.Fatal(err)
			}
		case want == "":
			t.Errorf("%q has no pin: add one with -run Pinned -pin", name)
		case got != want:
			t.Errorf("%q gives the hash %s, and %s is pinned: no running join could be replayed, so give the new rule a new version", name, got, want)
		}
		delete(pins, name)
	}
	for name := range pins {
		t.Errorf("%q is pinned, and its transcript is gone", name)
	}
}

func TestChangedDecisionFailsItsPin(t *testing.T) {
	pins, scripts := readPins(t, version.First), maps.Collect(transcripts(t, version.First))
	const timeouts, rejected = "one.txt/each timeout naks the group, and the last makes dead letters", "one.txt/a second record from one source is rejected"
	for what, c := range map[string]struct{ name, from, to string }{
		"another kind":         {timeouts, "unmatched: drop", "unmatched: dead"},
		"an instant earlier":   {timeouts, "| key: id", "| key: id\n| timeout: 29.999999999s\n| retries: 2"},
		"another record":       {rejected, "| key: id", "| key: id\n| duplicates: replace"},
		"another dead letter":  {rejected, `{"id":1,"v":"second"}`, `{"v":"second"}`},
		"a decision is absent": {rejected, `2s b {"id":1}`, `2s b {"id":2}`},
	} {
		script := scripts[c.name]
		if pin := pins[c.name]; hashOf(t, version.First, script) != pin || hashOf(t, version.First, strings.Replace(script, c.from, c.to, 1)) == pin {
			t.Errorf("%s: the pin of %q does not tell the change", what, c.name)
		}
	}
}
