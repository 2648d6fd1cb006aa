package expr

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// maxPatternSize limits the [patternSize] of a regular expression.
const maxPatternSize = 2000

// pattern is a regular expression. A search takes at most size steps for each byte.
type pattern struct {
	*regexp.Regexp
	size int
}

func compilePattern(t term) pattern {
	if t.node.form != formLiteral || !t.node.value.isText() {
		refuse(t.node.start(), "a regular expression must be written out, as in `^[a-z]+$`: to look for a value, use contains, startsWith or endsWith")
	}
	text := string(t.node.value.bytes())
	parsed, err := syntax.Parse(text, syntax.Perl)
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		refuse(t.node.at, "this is not a regular expression in RE2's syntax: %s in %q", mistake.Code, spec.Shorten(mistake.Expr))
	}
	size := patternSize(parsed)
	if size > maxPatternSize {
		refuse(t.node.at, "this regular expression has more than %d parts, with its repeats written out: use * or + for a large count", maxPatternSize)
	}
	return pattern{regexp.MustCompile(text), size}
}

// patternSize estimates the size of a regular expression's compiled program. The size is counted
// here so that a new optimization in package regexp cannot change which patterns are allowed.
func patternSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += patternSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// input returns the text to search, and counts the search.
func (p pattern) input(m *machine, v Value) []byte {
	text := m.text(v)
	m.spendEach(len(text)+step, p.size)
	return text
}

func buildMatches(args []term) eval {
	p := compilePattern(args[1])
	return test(func(m *machine, v, _ Value) bool { return p.Match(p.input(m, v)) })(args)
}

func buildExtract(args []term) eval {
	p := compilePattern(args[1])
	if p.NumSubexp() == 0 {
		refuse(args[1].node.at, "extract gives the first group, and this has none: put parentheses around the part to keep, as in `id=(\\d+)`")
	}
	return unary(func(m *machine, v Value) Value {
		text := p.input(m, v)
		m.spendEach(len(text), p.size*(p.NumSubexp()/8)) // each step copies the groups
		at := p.FindSubmatchIndex(text)
		if at == nil || at[2] < 0 {
			return Value{}
		}
		return Text(text[at[2]:at[3]])
	})(args)
}
