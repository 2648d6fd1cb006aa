package expr

import (
	"errors"
	"sort"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/utils"
)

// source is the text of an expression, in tokens.
type source struct {
	text    string
	offsets []int // the byte offset of each rune, and of the end; the parser counts in runes
	tokens  []token
	loops   int // how many loops enclose the node that is being converted
}

type token struct {
	kind       lexer.Kind
	text       string // as written
	value      string // without quotes
	start, end int
	inside     int // the index of the bracket that is open here, or -1
}

// isWord includes the operators that are spelled with letters.
func (t token) isWord() bool { return utils.IsValidIdentifier(t.text) }

func (t token) opens() bool { return t.text == "(" || t.text == "[" || t.text == "{" }

func (t token) isDot() bool { return t.text == "." || t.text == "?." }

// lex refuses the mistakes that show in the tokens, most of which the parser would accept.
func lex(text string) *source {
	s := &source{text: text}
	for offset := range text {
		s.offsets = append(s.offsets, offset)
	}
	s.offsets = append(s.offsets, len(text))

	l := lexer.New()
	l.Reset(file.NewSource(text))
	for end, open, depth := 0, -1, 0; ; {
		// The lexer passes over comments, so each token is looked at before it is read.
		rest := strings.TrimLeftFunc(text[end:], utils.IsSpace)
		start := len(text) - len(rest)
		s.checkAhead(start)
		next, err := l.Next()
		if mistake, ok := errors.AsType[*file.Error](err); ok {
			refuseToken(start, rest, mistake)
		}
		if next.Kind == lexer.EOF {
			break
		}
		end = s.offset(next.To)
		t := token{next.Kind, text[start:end], next.Value, start, end, open}
		s.tokens = append(s.tokens, t)
		switch {
		case t.opens():
			if open, depth = len(s.tokens)-1, depth+1; depth > maxDepth {
				refuseDepth(start)
			}
		case t.kind == lexer.Bracket && open >= 0:
			open, depth = s.tokens[open].inside, depth-1
		}
	}
	for i := range s.tokens {
		s.checkToken(i)
	}
	return s
}

func (s *source) offset(runes int) int { return s.offsets[min(max(runes, 0), len(s.offsets)-1)] }

// token returns token i, or an empty token if i is out of range.
func (s *source) token(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{start: len(s.text), end: len(s.text), inside: -1}
	}
	return s.tokens[i]
}

// tokenAt returns the index of the token at a place that the parser gives.
func (s *source) tokenAt(place file.Location) int {
	offset := s.offset(place.From)
	return sort.Search(len(s.tokens)-1, func(i int) bool { return s.tokens[i].end > offset })
}

// touches reports whether token i follows the one before it with no space.
func (s *source) touches(i int) bool {
	return i > 0 && i < len(s.tokens) && s.tokens[i-1].end == s.tokens[i].start
}

func (s *source) count(operator string) (n int) {
	for _, t := range s.tokens {
		if t.text == operator {
			n++
		}
	}
	return n
}

// forParser returns the text to give to the parser, with every token at its original offset. Each
// number becomes a zero, since the parser refuses numbers beyond 64 bits. Each loop that the parser
// does not know becomes sum.
func (s *source) forParser() string {
	text := []byte(s.text)
	for i, t := range s.tokens {
		if s.parsedAsSum(i) {
			copy(text[t.start:t.end], "sum"+strings.Repeat(" ", len(t.text)))
		} else if t.kind == lexer.Number {
			zero := "0"
			if t.text[0] == '.' {
				zero = ".0"
			}
			copy(text[t.start:t.end], zero+strings.Repeat(" ", len(t.text)))
		}
	}
	return string(text)
}
