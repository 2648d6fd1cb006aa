package expr_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/version"
)

// scope binds the first name of a path, and leaves the rest to the expression.
type scope map[string]expr.Binding

func (s scope) Name(path []string) (expr.Binding, error) {
	b, ok := s[path[0]]
	switch {
	case path[0] == "unknown":
		return b, errors.New("there is no such source")
	case !ok:
		b = fixed(expr.Value{})
	}
	b.Rest = path[1:]
	return b, nil
}

func (s scope) Field(form string) (expr.Binding, error) { return s.Name([]string{form}) }

func fixed(v expr.Value) expr.Binding { return expr.Binding{Get: func() expr.Value { return v }} }

func collected(records ...string) expr.Binding {
	items := make([]expr.Value, len(records))
	for i, record := range records {
		items[i] = expr.JSON([]byte(record))
	}
	b := fixed(expr.List(items))
	b.Collected, b.NoTime = true, "a collected source has many times"
	return b
}

func fieldsOf(t testing.TB, record string) scope {
	t.Helper()
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(record), &fields); err != nil {
		t.Fatal(err)
	}
	s := scope{}
	for name, raw := range fields {
		s[name] = fixed(expr.JSON(raw))
	}
	return s
}

// sample has a value of every kind.
func sample(t testing.TB) scope {
	s := fieldsOf(t, `{
		"status": "test", "email": " Ann@Example.com ", "total": 100, "price": 19.990, "id": 228930314431312345,
		"five": "5", "ten": "10", "padded": "007", "abc": "abc", "empty": "", "escaped": "caf\u00e9 \"A\"",
		"yes": true, "no": false, "nothing": null, "huge": 1e999999999, "tiny": 1e-300, "thousand": 1.0E3,
		"tags": ["a", "b"], "numbers": [3, null, "10", 1.50], "none": [], "pattern": "a+",
		"items": [{"sku": "A", "qty": 2, "parts": [1, 2]}, {"sku": "B", "qty": 1, "parts": [3]}, {"sku": "C"}],
		"customer": {"name": "Ann", "a.b": 1, "a": {"b": 2, "c": 3}, "twice": 1, "twice": 2, "b c": 4, "caf\u00e9": 5, "7": 6, "in": 7},
		"broken": [{"a":`+"\n"+`1}, {"a":`+"\r\n"+`2}],
		"Order Id": 9, "größe": 3, "at": "2024-03-01T10:00:00.25Z"
	}`)
	s["header"] = fixed(expr.Text([]byte("a\xff\n")))
	s["payments"], s["refunds"] = collected(`{"amount":60}`, `{"amount":"40.5"}`, `{}`), collected()
	orders := fixed(expr.JSON([]byte(`{"total":100,"day":"02/03/2024","days":["03/03/2024"]}`)))
	orders.Time = func() expr.Value { return expr.Seconds(1709287200_500_000_000) }
	orders.ReadTime = func(text []byte, _ version.Number) (time.Time, error) {
		day, err := time.Parse("02/01/2006", string(text))
		if err != nil {
			return day, errors.New("does not fit")
		}
		return day, nil
	}
	orders.Record = true
	s["orders"] = orders
	return s
}

func compile(t testing.TB, text string, s scope) *expr.Expr {
	t.Helper()
	e, err := expr.Compile(text, s)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

// outcome returns the JSON of a result, or "fails: " or "refused: " and why.
func outcome(text string, s scope) string {
	e, err := expr.Compile(text, s)
	if err != nil {
		return "refused: " + err.Error()
	}
	v, err := e.Eval()
	if err != nil {
		return "fails: " + err.Error()
	}
	return string(v.AppendJSON(nil))
}

// cases calls check for each line of the form "input  ⇒  want".
func cases(t testing.TB, table string, check func(input, want string)) {
	t.Helper()
	for line := range strings.Lines(table) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "##") {
			continue
		}
		input, want, ok := strings.Cut(line, "⇒")
		if !ok {
			t.Fatalf("no ⇒ in %q", line)
		}
		check(strings.TrimSpace(input), strings.TrimSpace(want))
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
