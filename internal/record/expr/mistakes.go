package expr

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file says how to write what the parser could not read.

var duration = regexp.MustCompile(`^[\d.]+(ms|s|m|h|d)\b`)

// refuseToken explains the text that the lexer stopped at.
func refuseToken(at int, rest string, mistake *file.Error) {
	switch r, _ := utf8.DecodeRuneInString(rest); {
	case strings.ContainsRune("“”„‘’«»", r):
		refuse(at, `%c is a curly quote: write text in straight ones, as in "paid"`, r)
	case strings.Contains(mistake.Message, "not terminated"):
		refuse(at, "this text has no closing quote")
	case r == '"' || r == '\'' || r == '\\':
		refuseBackslash(at)
	case r == '~':
		refuse(at, "there is no ~: write text matches `regexp`")
	case duration.MatchString(rest):
		refuse(at, "there are no durations: times are in seconds, so write 5 * 60 for 5m")
	case r == '@' || '0' <= r && r <= '9':
		refuse(at, "%[1]s is not a name or a number: for a field write field(%[1]q), and put text in quotes", spec.Shorten(nameLike.FindString(rest)))
	default:
		refuse(at, `%q has no meaning here: put text in quotes, and a name with such a character in field("…")`, r)
	}
}

// foreign maps the operators of other languages, in lower case, to advice on what to write here.
var foreign = map[string]string{
	"=":       "write == to compare",
	"===":     "write == to compare",
	"!==":     "write != for not equal",
	"<>":      "write != for not equal",
	"=<":      "write <= for at most",
	"=>":      "write >= for at least; in any, filter and their kin the element is #, and its field .name",
	"->":      "write a.b for a field; in any, filter and their kin the element is #, and its field .name",
	"&":       "write `and` between conditions",
	"is":      "write x == nil for `is null`, x != nil for `is not null`, and == to compare",
	"like":    "there is no like: use contains, startsWith, endsWith or matches",
	"ilike":   `there is no ilike: write lower(x) contains "text"`,
	"between": "there is no between: write x >= 1 and x <= 9",
	"when":    "there is no case: write condition ? a : b",
	"then":    "write condition ? a : b",
	"as":      "there is no as: a value gets its name in compute, and number(x) and string(x) convert one",
	"mod":     "write % for the remainder",
	"xor":     "there is no xor: write (a) != (b)",
}

var wordOperators = []string{"and", "or", "not", "in", "contains", "startsWith", "endsWith", "matches"}

// wordOperator returns the operator that word spells, ignoring letter case and underscores, or "".
func wordOperator(word string) string {
	word = strings.ReplaceAll(word, "_", "")
	if i := slices.IndexFunc(wordOperators, func(op string) bool { return strings.EqualFold(op, word) }); i >= 0 {
		return wordOperators[i]
	}
	return ""
}

// refuseSyntax explains the token that the parser stopped at.
func (s *source) refuseSyntax(mistake *file.Error) {
	i := s.tokenAt(mistake.Location)
	if strings.HasSuffix(mistake.Message, "token EOF") || strings.HasPrefix(mistake.Message, "unexpected end") {
		i = len(s.tokens)
	}
	before, t, after := s.token(i-1), s.token(i), s.token(i+1)
	if s.touches(i) && foreign[before.text+t.text] != "" && !t.isWord() {
		refuse(before.start, "%s", foreign[before.text+t.text])
	} else if s.touches(i+1) && foreign[t.text+after.text] != "" {
		refuse(t.start, "%s", foreign[t.text+after.text])
	}
	for _, t := range []token{t, before} {
		if op := wordOperator(t.text); op != "" && op != t.text {
			refuse(t.start, "write `%s` for `%s`", op, t.text)
		}
	}
	if advice, ok := foreign[strings.ToLower(t.text)]; ok {
		refuse(t.start, "%s", advice)
	}
	switch {
	case strings.Contains(mistake.Message, "coalesce"):
		refuse(t.start, "put parentheses around ?? and its two sides, as in (a ?? 0) %s b", t.text)
	case strings.Contains(mistake.Message, "exceeds maximum"):
		refuseDepth(t.start)
	case i == len(s.tokens):
		s.refuseEnd()
	}
	s.refuseInBrackets(i)
	switch {
	case t.text == ":" && s.touches(i) && s.touches(i+1) && before.isWord():
		refuse(t.start, "in an expression a source is a name, and its fields follow a dot: write %s", strings.Replace(s.nameFrom(before.start), ":", ".", 1))
	case t.text == "#":
		refuse(t.start, "# is the element in %s: a comment goes on a YAML line of its own", loopNames)
	case t.text == "." && after.isWord():
		refuse(t.start, "a dot starts a field of the element only in %s: here write %s", loopNames, spec.Shorten(after.text))
	case t.kind == lexer.Operator && t.isWord() && after.text == "(":
		refuseCall(t.start, t.text)
	case t.kind == lexer.Operator && t.isWord():
		refuse(t.start, "`%s` needs a value on each side: for a field of that name write field(%[1]q)", t.text)
	case t.kind == lexer.Identifier && before.kind == lexer.Identifier:
		refuse(t.start, "an operator is missing before %s: for a name with spaces write field(%q), and put text in quotes",
			spec.Shorten(t.text), spec.Shorten(before.text+" "+t.text))
	case t.kind != lexer.Operator && t.kind != lexer.Bracket && before.kind != lexer.Operator:
		refuse(t.start, "an operator or a comma is missing before %s", shown(t.text))
	}
	refuse(t.start, "`%s` is not expected here", shown(t.text))
}

// refuseEnd explains an expression that stops too soon.
func (s *source) refuseEnd() {
	const cut = "if YAML cut it at ` #`, `: ` or a comma, write it as a block, after >-"
	last := s.token(len(s.tokens) - 1)
	open := last.inside
	if last.opens() {
		open = len(s.tokens) - 1
	} else if last.kind == lexer.Bracket {
		open = s.token(open).inside
	}
	if open >= 0 {
		refuse(s.token(open).start, "this %s is never closed: %s", s.token(open).text, cut)
	}
	if s.count("?") > s.count(":") {
		refuse(last.start, "condition ? a : b lacks its last part: %s", cut)
	}
	refuse(last.start, "the expression stops too soon, after `%s`: %s", shown(last.text), cut)
}

// refuseInBrackets refuses token i with advice, if the brackets around the token show what the
// mistake is. Otherwise it returns.
func (s *source) refuseInBrackets(i int) {
	t := s.token(i)
	open, name := s.token(t.inside), s.token(t.inside-1)
	switch {
	case open.text == "{" && name.text == "," && t.text == ":":
		refuse(open.start, "an object here needs parentheses, as in map(items, ({sku: .sku}))")
	case open.text != "(":
	case name.text == "in" && t.text == ",":
		refuse(open.start, "a list goes in square brackets: write x in [1, 2]")
	case name.kind != lexer.Identifier:
	case name.text == "count" && t.text == "*":
		refuse(t.start, "write len(array) for the number of its elements")
	case isExtreme(name.text) && (t.text == "." || t.text == "#"):
		refuse(t.start, "%[1]s has an element only in the second of two arguments: write %[1]s(items, .price)", name.text)
	case usage(name.text) == "", t.text == ")" && s.token(i-1).kind != lexer.Operator, s.token(i-1).text == "," && t.text != "#" && t.text != ".":
		refuseCall(name.start, name.text)
	}
}
