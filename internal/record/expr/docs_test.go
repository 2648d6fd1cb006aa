package expr_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

func TestManual(t *testing.T) {
	t.Parallel()
	page := readFile(t, "../../../docs/expressions.md")
	all := func(pattern string) [][]string { return regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) }
	s := fieldsOf(t, all("(?s)```json\n(.*?)```")[0][1])

	var examples strings.Builder
	for _, example := range all(`(?m)^([^|\n]*\S) +→ (.*)$`) {
		examples.WriteString(example[1] + "\n")
		if got := outcome(example[1], s); got != example[2] {
			t.Errorf("%s gives %s, not %s", example[1], got, example[2])
		}
	}
	for _, mark := range expr.Marks() {
		if !strings.Contains(examples.String(), mark) {
			t.Errorf("no example has %q", mark)
		}
	}

	_, page, _ = strings.Cut(page, "## Mistakes")
	mistakes := all("(?m)^\\| `(.*)` \\| `(.*)` \\|$")
	if len(mistakes) == 0 {
		t.Error("no mistakes were found")
	}
	for _, row := range mistakes {
		if got := outcome(row[1], s); !strings.HasPrefix(got, "refused: ") {
			t.Errorf("%s is not refused, but gives %s", row[1], got)
		}
		compile(t, row[2], s)
	}
}
