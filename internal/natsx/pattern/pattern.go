// Package pattern compares subject patterns, which are subjects that may have wildcards, and
// works out from a stream's config which subjects it stores. The NATS server has functions
// like these, but a program that only publishes must not have to link the server.
package pattern

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Intersect returns the pattern of the subjects that match both a and b, if any do.
func Intersect(a, b string) (string, bool) {
	as, bs := strings.Split(a, "."), strings.Split(b, ".")
	var both []string
	for i := range min(len(as), len(bs)) {
		switch x, y := as[i], bs[i]; {
		case x == ">":
			return strings.Join(append(both, bs[i:]...), "."), true
		case y == ">":
			return strings.Join(append(both, as[i:]...), "."), true
		case x == "*":
			both = append(both, y)
		case y == "*" || x == y:
			both = append(both, x)
		default:
			return "", false
		}
	}
	return strings.Join(both, "."), len(as) == len(bs)
}

// Within reports whether every subject of one pattern matches another.
func Within(inner, outer string) bool {
	both, some := Intersect(inner, outer)
	return some && both == inner
}

// transform is a subject transform. With no source it takes every subject, and
// with no destination it changes none.
type transform struct{ source, destination string }

var (
	wildcardToken = regexp.MustCompile(`^(?:\$(\d+)|{{\s*[wW]ildcard\s*\(\s*(\d+)\s*\)\s*}})$`)
	// These functions make any number of tokens, and the others one.
	splittingToken = regexp.MustCompile(`{{\s*[sS](plit|lice)`)
)

func (t transform) input() string { return cmp.Or(t.source, ">") }

// apply returns a pattern that covers the transform's results for the subjects that match pattern. It returns
// false if the transform accepts none of those subjects.
func (t transform) apply(pattern string) (string, bool) {
	taken, some := Intersect(pattern, t.input())
	if !some || t.destination == "" {
		return taken, some
	}
	tokens := strings.Split(taken, ".")
	var wildcards, result []string
	var rest string
	for i, token := range strings.Split(t.input(), ".") {
		switch token {
		case "*":
			wildcards = append(wildcards, tokens[i])
		case ">":
			rest = strings.Join(tokens[i:], ".")
		}
	}
	for token := range strings.SplitSeq(t.destination, ".") {
		switch number := wildcardToken.FindStringSubmatch(token); {
		case token == ">":
			token = rest
		case number != nil:
			token = "*"
			if n, err := strconv.Atoi(number[1] + number[2]); err == nil && n >= 1 && n <= len(wildcards) {
				token = wildcards[n-1]
			}
		case splittingToken.MatchString(token):
			return strings.Join(append(result, ">"), "."), true
		case strings.Contains(token, "{{"):
			token = "*"
		}
		result = append(result, token)
	}
	return strings.Join(result, "."), true
}

// OverlapsAny reports whether some subject matches both other and one of the patterns.
func OverlapsAny(patterns []string, other string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		_, some := Intersect(pattern, other)
		return some
	})
}

// Republished returns a pattern that covers the subjects to which a stream republishes the
// messages that it stores under a pattern, if it republishes any of them.
func Republished(republish *jetstream.RePublish, pattern string) (string, bool) {
	return transform{republish.Source, republish.Destination}.apply(pattern)
}
