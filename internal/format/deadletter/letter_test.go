package deadletter_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/record"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A letter fits a limit of its own size, and at one byte less becomes the next step.
func TestEncodeGivesUpOneThingAtATime(t *testing.T) {
	const (
		start   = `{"reason":"late","detail":"why","source":"a",`
		place   = `"missing":[],"shard":3,"seq":7,"index":2,`
		keyed   = start + `"key":["1"],` + place + `"subject":"s",`
		headers = `"headers":{"H":["x"]},`
		pointer = `"records":[{"source":"a","seq":7,"index":2}]}`
		bare    = start + `"key":[],` + place + `"subject":"","headers":{},` + pointer
	)
	long := strings.Repeat("x", 60)
	for _, steps := range [][]string{
		{keyed + headers + `"record":"` + long + `"}`, keyed + headers + pointer, keyed + `"headers":{},` + pointer, bare, bare},
		{keyed + headers + `"raw":"` + long + `"}`, keyed + headers + pointer},
		{
			keyed + headers + `"records":[{"source":"a","seq":7,"index":2},{"source":"b","seq":8,"index":0}]}`,
			keyed + `"headers":{},"records":[{"source":"a","seq":7,"index":2},{"source":"b","seq":8,"index":0}]}`,
			keyed + `"headers":{},` + pointer,
		},
	} {
		for i := range len(steps) - 1 {
			for less, want := range steps[i : i+2] {
				l, err := deadletter.Decode([]byte(steps[0]))
				must(t, err)
				limit := len(steps[i]) - less
				if got, err := l.Encode(limit); err != nil || string(got) != want {
					t.Errorf("in %d bytes:\n got %s, %v\nwant %s", limit, got, err, want)
				}
			}
		}
	}
}

func TestDecodeRefusesOtherText(t *testing.T) {
	if _, err := deadletter.Decode([]byte(`{"seq":"7"}`)); err == nil || !strings.HasPrefix(err.Error(), "not a dead letter: ") {
		t.Errorf("got %v", err)
	}
}

func TestDestination(t *testing.T) {
	longest := strings.Repeat("x", 64)
	for source, want := range map[string]string{
		"Pay_ments-2": "Pay_ments-2", longest: longest, longest + "x": "_", "": "_", "*": "_", ">": "_", "a.b": "_", "a b": "_", "a\n": "_", "é": "_",
	} {
		l := deadletter.Letter{Reason: record.Invalid, Shard: 3, Source: source}
		if got := l.Destination("j"); got != "join.j.dead.3.invalid."+want {
			t.Errorf("%q: got %s, want it to end in %s", source, got, want)
		}
	}
}
