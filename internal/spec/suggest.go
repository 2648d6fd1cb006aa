package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest lists the choices for a word that is none of them, after the one that it
// is a misspelling of, if any.
func Suggest(word string, choices []string) string {
	all := strings.Join(choices, ", ")
	switch meant, found := Nearest(word, choices); {
	case found:
		return fmt.Sprintf("did you mean %q? The choices are %s", meant, all)
	case len(choices) == 1:
		return "use " + all
	}
	return "use one of " + all
}

// Nearest returns the choice that a word is most likely a misspelling of, if any.
func Nearest(word string, choices []string) (meant string, found bool) {
	var least int
	for _, choice := range choices {
		if edits, near := distance(letters(Shorten(word)), letters(choice)); near && (!found || edits < least) {
			meant, found, least = choice, true, edits
		}
	}
	return meant, found
}

func letters(word string) []rune { return []rune(strings.ReplaceAll(strings.ToLower(word), "-", "_")) }

// distance counts the edits between two words, of which a swap of letters is one. The
// words are near if those are few, or if they differ only in their endings.
func distance(a, b []rune) (edits int, near bool) {
	edits = levenshtein.ComputeDistance(string(a), string(b))
	if edits == 2 && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		edits = 1
	}
	shorter, longer, stem := min(len(a), len(b)), max(len(a), len(b)), 0
	for stem < shorter && a[stem] == b[stem] {
		stem++
	}
	return edits, edits <= max(longer/4, 1) && edits < longer || stem >= 3 && 4*stem >= 3*shorter
}
