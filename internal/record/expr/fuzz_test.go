package expr_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

// FuzzExpr holds that any text is refused at a place in it or compiles, that a
// result is JSON on one line, and that the canonical form means the same.
func FuzzExpr(f *testing.F) {
	for _, table := range []string{"testdata/results.txt", "testdata/mistakes.txt"} {
		cases(f, readFile(f, table), func(text, _ string) { f.Add(strings.Replace(text, "‸", "", 1), `[1, {"a": "\ud800"}]`) })
	}
	s := sample(f)
	f.Fuzz(func(t *testing.T, text, a string) {
		if s["a"] = fixed(expr.Text([]byte(a))); json.Valid([]byte(a)) && utf8.ValidString(a) {
			s["a"] = fixed(expr.JSON([]byte(a)))
		}
		canonical := expr.Canonical(text)
		e, err := expr.Compile(text, s)
		if err != nil {
			if mistake, ok := errors.AsType[*expr.Error](err); !ok || mistake.Offset < 0 || mistake.Offset > len(text) || mistake.Problem == "" {
				t.Fatalf("got %#v", err)
			}
			return
		}
		if words := e.Words(); strings.Contains(words, "%!") && !strings.Contains(canonical, "%!") || strings.ContainsAny(words+e.Seen(), "\n\x1b") {
			t.Fatalf("reads as %q, and saw %q", words, e.Seen())
		}
		got := outcome(text, s)
		if !strings.HasPrefix(got, "fails: ") && (!json.Valid([]byte(got)) || !utf8.ValidString(got) || strings.ContainsAny(got, "\r\n")) {
			t.Fatalf("gives %q", got)
		}
		// Written out, it may be too long, or look like a Windows path.
		if again := outcome(canonical, s); again != got && len(canonical) <= 8192 && !strings.Contains(canonical, `:\`) || expr.Canonical(canonical) != canonical {
			t.Fatalf("gives %s, but as %s it gives %s", got, canonical, again)
		}
	})
}
