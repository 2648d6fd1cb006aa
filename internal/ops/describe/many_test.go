package describe_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
)

func TestARowWaitsForAnArrayAndItsLookups(t *testing.T) {
	join, err := joinfile.Parse([]byte(`{name: j, sources: {a: }, tables: {
  lines: {key: id, many: order, by: "a:id"}, products: {key: id, by: "lines:product", wait: 0s}}}`))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(describe.Join(join), "\n")
	for _, want := range []string{"miss: the row waits up to 5s, and then the array is empty", "miss: an element whose key it lacks is left out of lines"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from\n%s", want, text)
		}
	}
}
