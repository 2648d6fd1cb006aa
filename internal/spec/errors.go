package spec

import (
	"fmt"
	"unicode/utf8"
)

// Error is a mistake in a join file.
type Error struct {
	File    string
	Line    int    // from 1; zero when no one line is at fault
	Column  int    // from 1, in characters; zero unless the mistake is in an expression
	Problem string // what is wrong, and what to do about it

	setting string // the dotted path of the setting at fault, which leads to Line
	offset  int    // into its expression, which leads to Column
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Problem
	case e.Line == 0:
		return e.File + ": " + e.Problem
	case e.Column > 0:
		return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Problem)
	default:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem)
	}
}

// Mistake returns the error of a setting, which is given by its dotted path.
func Mistake(setting, problem string) *Error { return &Error{setting: setting, Problem: problem} }

// MistakeAt is [Mistake] for a place, in bytes, in a setting's expression.
func MistakeAt(setting string, offset int, problem string) *Error {
	return &Error{setting: setting, offset: offset, Problem: problem}
}

// PlaceOf returns what a [Mistake] or a [MistakeAt] was made with.
func PlaceOf(e *Error) (setting string, offset int) { return e.setting, e.offset }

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
