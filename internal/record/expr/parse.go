package expr

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	maxLength = 8192 // bytes of an expression
	maxDepth  = 100  // brackets or operations inside one another
)

// refuse reports a mistake, by a panic that [catch] ends.
func refuse(offset int, format string, args ...any) {
	panic(&Error{Offset: offset, Problem: fmt.Sprintf(format, args...)})
}

func refuseDepth(offset int) {
	refuse(offset, "the expression is more than %d levels deep: compute a part of it under a name, or write x in [a, b, c] for many alternatives", maxDepth)
}

func parse(text string) *node {
	switch {
	case len(text) > maxLength:
		refuse(0, "the expression has %d bytes, and the most is %d: compute parts of it under names, or keep a long list in a table", len(text), maxLength)
	case !utf8.ValidString(text):
		refuse(0, "the expression is not UTF-8")
	case strings.TrimSpace(text) == "":
		refuse(0, "the expression is empty")
	}
	s := lex(text)
	tree, err := parser.Parse(s.forParser())
	if mistake, ok := errors.AsType[*file.Error](err); ok {
		s.refuseSyntax(mistake)
	}
	return s.convert(tree.Node, 1)
}

var synonyms = map[string]string{"&&": "and", "||": "or", "!": "not"}

// convert turns the parser's node into ours.
func (s *source) convert(from ast.Node, depth int) *node {
	t := s.tokens[s.tokenAt(from.Location())]
	if depth > maxDepth {
		refuseDepth(t.start)
	}
	all := func(from ...ast.Node) (args []*node) {
		for _, arg := range from {
			args = append(args, s.convert(arg, depth+1))
		}
		return args
	}
	n := &node{at: t.start}
	switch from := from.(type) {
	case *ast.NilNode:
	case *ast.BoolNode:
		n.value = boolean(from.Value)
	case *ast.IntegerNode, *ast.FloatNode:
		n.value = numberLiteral(t)
	case *ast.StringNode:
		n.value = Text([]byte(from.Value))
	case *ast.IdentifierNode:
		if checkName(t); from.Value != "null" {
			n.form, n.path = formName, []string{from.Value}
		}
	case *ast.PointerNode:
		if n.form = formElement; from.Name != "" {
			refuse(n.at, "there is no #%s: # is the element, and .%[1]s a field of it", spec.Shorten(from.Name))
		} else if s.loops == 0 {
			refuse(n.at, "there is no element here: min and max have one only if their first argument is an array")
		}
	case *ast.ChainNode: // a?.b is a.b, as reading into nil gives nil
		return s.convert(from.Node, depth)
	case *ast.MemberNode:
		return access(n.at, all(from.Node, from.Property))
	case *ast.ArrayNode:
		n.form, n.args = formList, all(from.Nodes...)
	case *ast.MapNode:
		n.form = formObject
		for _, pair := range from.Pairs {
			pair := pair.(*ast.PairNode)
			n.path, n.args = append(n.path, s.memberName(pair.Key, n.path)), append(n.args, all(pair.Value)...)
		}
	case *ast.PredicateNode:
		s.loops++
		n.form, n.args = formBody, []*node{s.convert(from.Node, depth)}
		s.loops--
	case *ast.UnaryNode:
		return operator(n.at, from.Operator, all(from.Node))
	case *ast.BinaryNode:
		s.checkGrouping(from)
		return operator(n.at, from.Operator, all(from.Left, from.Right))
	case *ast.ConditionalNode:
		args := all(from.Cond, from.Exp1, from.Exp2)
		return operator(args[0].start(), "?", args)
	case *ast.BuiltinNode:
		if isExtreme(t.text) && from.Name == "sum" {
			return call(n.at, t.text, s.extremeArguments(from.Arguments[0], from.Arguments[1].(*ast.PredicateNode), depth+1))
		}
		return call(n.at, t.text, all(from.Arguments...))
	case *ast.CallNode:
		if _, ok := from.Callee.(*ast.IdentifierNode); !ok {
			refuse(n.at, "there are no methods: write a function before its value, as in lower(email)")
		}
		return call(n.at, t.text, all(from.Arguments...))
	case *ast.SliceNode:
		refuse(n.at, "there are no slices: use first, last or filter for an array, and extract or split for text")
	default:
		refuse(n.at, "%s has no meaning here", spec.Shorten(t.text))
	}
	return n
}

// numberLiteral returns the exact value of a number token. The parser's own value may lose digits.
func numberLiteral(t token) Value {
	text := strings.ReplaceAll(t.text, "_", "")
	if len(text) > 1 && text[0] == '0' && jsonscan.LeadingDigits([]byte(text)) > 1 {
		refuse(t.start, "a number does not start with 0: leave that out, or for text write %q", spec.Shorten(t.text))
	}
	if whole, ok := new(big.Int).SetString(text, 0); ok {
		text = whole.String()
	}
	v, err := new(machine).run(func(m *machine) Value { return m.number(m.toNumber(Text([]byte(text)))) })
	if err != nil {
		refuse(t.start, "%v", err)
	}
	return v
}

// access returns args[0][args[1]], as part of a path where it can be.
func access(at int, args []*node) *node {
	of, key := args[0], args[1]
	if !key.value.isText() {
		return &node{form: formIndex, at: at, args: args}
	}
	if of.form != formName && of.form != formPath {
		of = &node{form: formPath, at: at, args: args[:1]}
	}
	of.path = append(of.path, string(key.value.bytes()))
	return of
}

func (s *source) memberName(key ast.Node, earlier []string) string {
	t := s.tokens[s.tokenAt(key.Location())]
	if _, ok := key.(*ast.StringNode); !ok {
		refuse(t.start, `the names in an object must be written out, as in {id: 1, "unit price": 2}`)
	} else if slices.Contains(earlier, t.value) {
		refuse(t.start, "the object has %q twice", spec.Shorten(t.value))
	}
	return t.value
}

func operator(at int, name string, args []*node) *node {
	if synonym, ok := synonyms[name]; ok {
		name = synonym
	}
	n := &node{form: formOperator, at: at, name: name, args: args, builtin: find(operators, name, args)}
	switch first := args[0]; {
	case n.builtin == nil:
		refuse(at, "%s has no meaning here", name)
	case name == "+" && len(args) == 2 && (gives(first).isText() || gives(args[1]).isText()):
		n.builtin = &concatenation
	case name == "-" && len(args) == 1 && first.value.kind == kindDecimal:
		d := first.value.decimal()
		return &node{at: at, value: decimal{-d.coefficient, d.scale}.value()}
	}
	return n
}

func call(at int, name string, args []*node) *node {
	if name == "field" {
		if len(args) != 1 || !args[0].value.isText() {
			refuse(at, `field takes one name in quotes, as in field("Order Id")`)
		}
		return &node{form: formField, at: at, name: string(args[0].value.bytes())}
	}
	b := find(functions, name, args)
	if b == nil {
		refuseCall(at, name)
	}
	return &node{form: formCall, at: at, name: name, args: args, builtin: b}
}
