package expr

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/lexer"
)

// This file decides which calls are loops, and so which element a # or a leading dot means.

const loopNames = "sum, any, filter, map and the other loops over an array"

// parsedAsSum reports whether token i calls a function that may be a loop here, but that
// expr-lang's parser does not know as a loop. The parser is shown sum in place of that function's
// name, because it lets sum's second argument read an element.
func (s *source) parsedAsSum(i int) bool {
	t := s.token(i)
	if t.kind != lexer.Identifier || s.token(i-1).isDot() || s.token(i+1).text != "(" {
		return false
	}
	var starts []token // of the arguments after the first
	for j, comma := range s.tokens {
		if next := s.token(j + 1); comma.text == "," && comma.inside == i+1 && next.text != ")" {
			starts = append(starts, next)
		}
	}
	return len(starts) == 1 && (t.text == "avg" || t.text == "distinct" || isExtreme(t.text) && starts[0].text != "{")
}

func isExtreme(function string) bool { return function == "min" || function == "max" }

// extremeArguments converts the arguments of a min or max that has two. The second argument is a
// loop's body only if it reads an element and the call is not inside another loop.
func (s *source) extremeArguments(first ast.Node, second *ast.PredicateNode, depth int) []*node {
	array := s.convert(first, depth)
	if s.loops > 0 || gives(array)&arrays == 0 {
		return []*node{array, s.convert(second.Node, depth)}
	}
	body := s.convert(second, depth)
	if !body.args[0].readsElement() {
		body = body.args[0]
	}
	return []*node{array, body}
}

// readsElement reports whether n reads the element of a loop around it.
func (n *node) readsElement() bool {
	return n.form == formElement || n.form != formBody && slices.ContainsFunc(n.args, (*node).readsElement)
}

// Doubts returns a warning for each part of the expression that is valid, but seems to mistake one
// loop's element for another loop's.
func (e *Expr) Doubts() (doubts []string) {
	var visit func(n *node, loops []*node)
	visit = func(n *node, loops []*node) {
		if doubt := doubtAbout(n, loops); doubt != "" {
			doubts = append(doubts, doubt)
		}
		for _, arg := range n.args {
			if arg.form == formBody {
				loops = append(slices.Clip(loops), n)
			}
			visit(arg, loops)
		}
	}
	visit(e.tree, nil)
	return doubts
}

// doubtAbout returns the warning of [Expr.Doubts] for n, or "". loops are the loops around n, with
// the innermost last.
func doubtAbout(n *node, loops []*node) string {
	if len(loops) == 0 || len(n.args) != 2 || !n.args[1].readsElement() {
		return ""
	}
	inner, left, right := loops[len(loops)-1], n.args[0], n.args[1]
	array := inner.args[0]
	switch {
	case n.isTest() && len(loops) > 1 && left.readsElement() && (!array.readsElement() || spelling(left) == spelling(right)):
		return fmt.Sprintf("in %s both sides mean an element of %s, since an inner loop cannot see the element of the loop around it: "+
			"to compare two arrays, write as in any(a, .id in map(b, .id))", brief(n), brief(array))
	case n == inner.args[1].args[0] && isExtreme(n.name) && isExtreme(inner.name) && left.isPlace():
		return fmt.Sprintf("%s is taken for the array of %s, since %s inside a loop is no loop itself: if %s is the array, write %[3]s(map(%[4]s, %s))",
			brief(array), brief(right), n.name, brief(left), brief(right))
	}
	return ""
}
