package spec

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a join file.
type Error struct {
	File    string
	Line    int    // from 1; zero when no one line is at fault
	Problem string // what is wrong, and what to do about it

	setting string // the dotted path of the setting at fault, which leads to Line
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Problem
	case e.Line == 0:
		return e.File + ": " + e.Problem
	default:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem)
	}
}

func mistake(setting, problem string) *Error { return &Error{setting: setting, Problem: problem} }

// suggest names the choice that word is most likely a misspelling of.
func suggest(word string, choices []string) string {
	word = strings.ToLower(shorten(word))
	nearest := slices.MinFunc(choices, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
	return fmt.Sprintf("did you mean %q? The choices are %s", nearest, strings.Join(choices, ", "))
}

// shorten cuts users' text to a length that suits a message.
func shorten(text string) string {
	end := 64
	if len(text) <= end {
		return text
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
