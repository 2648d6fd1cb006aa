package expr_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

func TestComparisonWithMisspeltBooleanIsDoubted(t *testing.T) {
	t.Parallel()
	s := fieldsOf(t, `{"cell": "True", "text": "false", "flag": false}`)
	for text, want := range map[string]string{
		"cell == true": `"True" is not true`,
		"text == true": "",
		"flag == true": "",
	} {
		e, err := expr.CompileCondition(text, s)
		if err != nil {
			t.Fatal(err)
		}
		e.WatchTypes()
		if v, err := e.Eval(); err != nil || v.IsTrue() || e.TypeDoubt() != want {
			t.Errorf("%s: got the doubt %q and the error %v, want %q", text, e.TypeDoubt(), err, want)
		}
	}
}

func TestDoubtsAboutElements(t *testing.T) {
	t.Parallel()
	s := sample(t)
	cases(t, `
		filter(items, any(payments, .sku == .item))       ⇒ in .sku == .item both sides mean an element of payments,
		any(items, any(.parts, # == #))                   ⇒ in # == # both sides mean an element of .parts,
		max(total, max(items, .qty))                      ⇒ total is taken for the array of .qty,
		any(items, any(.parts, .used > .made))            ⇒
		any(items, .sku in map(payments, .sku))           ⇒
		count(items, .qty > .least)                       ⇒
		count(filter(items, .qty > .least), .a == .b)     ⇒
		max(items, max(0, .qty))                          ⇒
	`, func(text, want string) {
		if got := strings.Join(compile(t, text, s).Doubts(), "; "); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	})
}
