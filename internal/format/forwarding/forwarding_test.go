package forwarding_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/version"
)

func TestStoredProgress(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"testdata/progress-2.json", "testdata/progress-3.json"} {
		sample, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		p, err := forwarding.Decode(sample, 2)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := p.Encode(); err != nil || !bytes.Equal(again, bytes.TrimSpace(sample)) {
			t.Errorf("it is written as %s, with %v", again, err)
		}
	}
	if _, err := forwarding.Decode([]byte(`{"version":99,"next":"other"}`), 2); !version.IsNewer(err) {
		t.Errorf("a newer version: got %v", err)
	}
	for _, corrupt := range []string{``, `{}`, `{"version":2,"next":1,"shards":[{},{},{}]}`, `{"version":2,"next":1,"shards":[{},{}],"ahead":[{"shard":2}]}`} {
		if _, err := forwarding.Decode([]byte(corrupt), 2); !errors.Is(err, forwarding.ErrUnreadable) {
			t.Errorf("%s: got %v", corrupt, err)
		}
	}
}

func TestIDs(t *testing.T) {
	t.Parallel()
	for text, id := range map[string]forwarding.ID{
		"people.1772355600123456789.42":   {Place: forwarding.Place{Seq: 42}, Stamp: 1772355600123456789},
		"people.1772355600123456789.42.7": {Place: forwarding.Place{Seq: 42, Line: 7}, Stamp: 1772355600123456789},
	} {
		if got, ok := forwarding.ParseID("people", text); !ok || got != id || id.Text("people") != text {
			t.Errorf("%s is read as %v, and written as %s", text, got, id.Text("people"))
		}
	}
	for _, text := range []string{"", "people", "other.1.2", "people.x.2", "people.1.2.0", "people.1.2.3.4", "people.1.02"} {
		if _, ok := forwarding.ParseID("people", text); ok {
			t.Errorf("%q is taken for a row's id", text)
		}
	}
}
