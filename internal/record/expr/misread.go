package expr

import (
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/lexer"
	precedence "github.com/expr-lang/expr/parser/operator"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file refuses what the parser would read, but not as its writer meant.

var (
	bareDate  = regexp.MustCompile(`^\d{4}-\d\d-\d\d\b`)
	dotDigits = regexp.MustCompile(`^\.\d\w*`)
	// nameLike matches the text that a person would take for a single name, such as order-id.
	nameLike    = regexp.MustCompile(`^[$@]?[\pL\pN_]*([-.:][$@]?[\pL\pN_]+)*`)
	windowsPath = regexp.MustCompile(`^.[A-Za-z]:\\[^\\]`)
)

// checkAhead refuses common mistakes in the text at offset at, where the next token starts, before
// the lexer reads that token.
func (s *source) checkAhead(at int) {
	rest, last := s.text[at:], s.token(len(s.tokens)-1)
	switch {
	case dotDigits.MatchString(rest) && last.end == at && (last.kind == lexer.Identifier || last.text == "]" || last.text == ")"):
		refuse(at, "write [%s] for an element of an array, or [%[1]q] for a field of that name", spec.Shorten(dotDigits.FindString(rest)[1:]))
	case strings.HasPrefix(rest, "//"):
		refuse(at, "// would make the rest a comment: for whole division write floor(a / b), put a URL in quotes, and put a comment on a YAML line of its own")
	case strings.HasPrefix(rest, "/*"):
		refuse(at, "an expression has no comments: put it on a YAML line of its own, after #")
	case bareDate.MatchString(rest):
		refuse(at, `%[1]s is read as a subtraction: write "%[1]s" for the text, or time("%[1]s")`, rest[:10])
	case strings.HasPrefix(rest, `"`), strings.HasPrefix(rest, "'"):
		checkEscapes(at, rest)
	}
}

// checkEscapes refuses the backslash escapes in quoted text that were probably meant as something
// else. For example, the parser would take the \b of a regular expression for a backspace.
func checkEscapes(at int, quoted string) {
	for i := 1; i < len(quoted)-1 && quoted[i] != quoted[0]; i++ {
		if quoted[i] != '\\' {
			continue
		}
		if i++; !strings.Contains(`nrtu\`+quoted[:1], quoted[i:i+1]) || windowsPath.MatchString(quoted) {
			refuseBackslash(at + i - 1)
		}
	}
}

func refuseBackslash(at int) {
	refuse(at, "text with backslashes goes in backticks, as in `\\d+` or `C:\\temp`: in quotes there are only \\n, \\r, \\t, \\uXXXX, \\\\ and the quote itself")
}

// meaningless is expr-lang's syntax that has no meaning here, with what to write.
var meaningless = map[string]string{
	"let":  "there is no let: give the value a name of its own in compute",
	"if":   "there is no if: write condition ? a : b",
	"else": "there is no else: write condition ? a : b",
	";":    "an expression is one value, so it has no semicolon: write `and` between conditions, or give each part a name in compute",
	"|":    "there are no pipes: write lower(trim(email)), and `or` between conditions",
	"..":   "there are no ranges: write x >= 1 and x <= 9",
	"**":   "there are no powers: write x * x, or 1e6 for a power of ten",
	"^":    "there are no powers: write x * x, or 1e6 for a power of ten",
	"::":   "there is no :: here: to convert a value write number(x) or string(x)",
}

func (s *source) checkToken(i int) {
	before, t, after := s.token(i-1), s.token(i), s.token(i+1)
	switch {
	case t.text == "-" && s.touches(i) && s.touches(i+1) && before.isWord() && after.isWord() && s.token(i+2).text != "(":
		s.refuseHyphen(i)
	case before.isDot() && t.isWord(): // any word may name a field
	case t.kind == lexer.Operator && meaningless[t.text] != "":
		refuse(t.start, "%s", meaningless[t.text])
	case t.text == "?" && after.text == ":":
		refuse(t.start, "there is no ?: here: for a default write a ?? b")
	case t.kind == lexer.Bytes:
		refuse(t.start, "there are no bytes: leave out the %c before the quotes", t.text[0])
	case t.text == "$":
		refuse(t.start, "a field needs no $: write customer.email")
	case t.text[0] == '$' && before.text == ":" && s.touches(i) && s.touches(i-1):
		refuse(t.start, "a name that starts with $ goes in field(): write field(%q)", s.nameFrom(s.token(i-2).start))
	case t.text[0] == '$' && after.text != ":":
		refuse(t.start, "a name that starts with $ goes in field(): write field(%q)", s.nameFrom(t.start))
	}
}

func (s *source) nameFrom(offset int) string {
	return spec.Shorten(nameLike.FindString(s.text[offset:]))
}

func (s *source) refuseHyphen(i int) {
	first := i - 1
	for s.touches(first) && s.touches(first-1) && s.token(first-1).isDot() && s.token(first-2).isWord() {
		first -= 2
	}
	name := s.nameFrom(s.token(first).start)
	advice := `field("` + name + `")`
	if s.token(first - 1).isDot() {
		advice = `#["` + strings.ReplaceAll(name, ".", `"]["`) + `"]`
	} else if strings.Contains(name, ".") && !strings.Contains(name, ":") {
		advice += `, or for a field of a source field("` + strings.Replace(name, ".", ":", 1) + `")`
	}
	refuse(s.token(i).start, "%s is read as a subtraction: for a name write %s; to subtract, put spaces around the -", name, advice)
}

// constants are how other languages write true, false and nil, which here would be missing fields.
var constants = map[string]string{
	"True": "true", "TRUE": "true", "False": "false", "FALSE": "false",
	"Null": "nil", "NULL": "nil", "Nil": "nil", "NIL": "nil", "None": "nil", "undefined": "nil",
}

func checkName(t token) {
	if right, ok := constants[t.text]; ok {
		refuse(t.start, "write %s for %s, or field(%[2]q) for a field of that name", right, t.text)
	}
}

func isComparison(operator string) bool {
	return precedence.Binary[operator].Precedence == precedence.Binary["=="].Precedence
}

// checkGrouping refuses an operator whose left side, without parentheses, is not what it seems.
func (s *source) checkGrouping(n *ast.BinaryNode) {
	const chained = "comparisons do not chain: write a < b and b < c"
	t := s.tokens[s.tokenAt(n.Location())]
	if t.text != n.Operator { // the parser inserted this operator between two chained comparisons
		refuse(t.start, chained)
	}
	left := s.tokens[s.tokenAt(n.Left.Location())]
	if left.inside != t.inside || precedence.IsBoolean(n.Operator) {
		return
	}
	switch n.Left.(type) {
	case *ast.UnaryNode, *ast.BinaryNode:
	default:
		return
	}
	switch {
	case left.text == "not" || left.text == "!":
		advice := "not (x " + n.Operator + " y)"
		if precedence.AllowedNegateSuffix(n.Operator) {
			advice = "x not " + n.Operator + " y"
		}
		refuse(left.start, "not x %[1]s y is read as (not x) %[1]s y: write %[2]s", n.Operator, advice)
	case isComparison(left.text) && isComparison(n.Operator):
		refuse(t.start, chained)
	}
}
