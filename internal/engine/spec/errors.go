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

// Mistake returns the error of a setting, which is given by its dotted path.
func Mistake(setting, problem string) *Error { return &Error{setting: setting, Problem: problem} }

// SettingOf returns the path that a [Mistake] was made with.
func SettingOf(e *Error) string { return e.setting }

// Suggest names the choice that word is most likely a misspelling of.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(Shorten(word))
	nearest := slices.MinFunc(choices, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
	return fmt.Sprintf("did you mean %q? The choices are %s", nearest, strings.Join(choices, ", "))
}

// Shorten cuts users' text to a length that suits a message.
func Shorten(text string) string {
	end := 64
	if len(text) <= end {
		return text
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
