package expr_test

import (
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
