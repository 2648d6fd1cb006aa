package expr_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/engine/expr"
)

func TestConditionThatGivesTextIsDoubted(t *testing.T) {
	t.Parallel()
	s := fieldsOf(t, `{"cell": "true", "flag": false, "none": null}`)
	for text, want := range map[string]string{
		"cell":         `"true" is not true`,
		"none ?? cell": `"true" is not true`,
		"flag":         "",
		"none":         "",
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
