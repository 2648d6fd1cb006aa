package decode

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A vocabulary is the names that the join file uses for a source.
type vocabulary struct {
	fields, required []string
	// These have the fields as they are written, folded and squeezed.
	exact, folded, squeezed map[string]bool
}

func newVocabulary(opts Options) vocabulary {
	v := vocabulary{required: opts.Required, exact: map[string]bool{}, folded: map[string]bool{}, squeezed: map[string]bool{}}
	for _, field := range slices.Concat(opts.Required, opts.Fields, slices.Sorted(maps.Keys(opts.Types))) {
		if !v.exact[field] {
			v.fields, v.exact[field] = append(v.fields, field), true
			v.folded[fold(field)], v.squeezed[squeeze(field)] = true, true
		}
	}
	return v
}

// fold removes the differences of letter case and spacing between names.
func fold(name string) string {
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(name), " ")))
}

// wordBreak matches the separators between the words of a name. It does not match at either end or
// between digits, so that _id stays different from id, and v1.2 from v12.
var wordBreak = regexp.MustCompile(`[^ ._-][ ._-]+[^ ._0-9-]|[^ ._0-9-][ ._-]+[0-9]`)

// squeeze is fold that also removes the separators between words.
func squeeze(name string) string {
	name = fold(name)
	for range 2 { // the breaks around a word of one letter overlap
		name = wordBreak.ReplaceAllStringFunc(name, withoutSeparators)
	}
	return name
}

var withoutSeparators = strings.NewReplacer(" ", "", ".", "", "_", "", "-", "").Replace

// squeezeColumn squeezes the name of column i in a header. It first drops any # before the first
// column's name, since a header may be written as a comment.
func squeezeColumn(i int, name string) string {
	if i == 0 {
		name = strings.TrimLeft(name, "#")
	}
	return squeeze(name)
}

// rate measures how well names would do as the header.
func (v vocabulary) rate(names []string) header {
	h := header{names: names}
	folded, squeezed := map[string]bool{}, map[string]bool{}
	for i, name := range names {
		if name == "" {
			continue
		}
		h.named++
		if name := fold(name); v.folded[name] {
			folded[name] = true
		}
		if name := squeezeColumn(i, name); v.squeezed[name] {
			squeezed[name] = true
		}
	}
	h.matched, h.exact = len(folded), !slices.ContainsFunc(v.required, func(field string) bool { return !folded[fold(field)] })
	if h.complete = h.exact; !h.exact {
		h.matched = max(h.matched, len(squeezed))
		h.complete = !slices.ContainsFunc(v.required, func(field string) bool { return !folded[fold(field)] && !squeezed[squeeze(field)] })
	}
	return h
}

// respell returns the header's names, with each name that matches a field of the join file spelled
// as that field is.
func (v vocabulary) respell(head header) ([]string, error) {
	names := slices.Clone(head.names)
	exact, folded, squeezed := map[string][]int{}, map[string][]int{}, map[string][]int{} // the columns, by name
	for i, name := range names {
		exact[name] = append(exact[name], i)
		if !v.exact[name] {
			loose, looser := fold(name), squeezeColumn(i, name)
			folded[loose], squeezed[looser] = append(folded[loose], i), append(squeezed[looser], i)
		}
	}
	free := func(columns []int) []int {
		return slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return v.exact[names[i]] })
	}
	var lacking []string
	for _, field := range v.fields {
		at := exact[field]
		if len(at) == 0 {
			at = free(folded[fold(field)])
		}
		switch len(at) {
		case 0:
			lacking = append(lacking, field)
		case 1:
			names[at[0]] = field
		default:
			return nil, fmt.Errorf("columns %d and %d are both named %s: rename one", at[0]+1, at[1]+1, quote(field))
		}
	}
	// Looser matches come second, so that no field takes a column that matches another field
	// better.
	for _, field := range lacking {
		switch at := free(squeezed[squeeze(field)]); {
		case len(at) == 1:
			names[at[0]] = field
		case !slices.Contains(v.required, field):
		case len(at) > 1:
			return nil, fmt.Errorf("both %s and %s could be the column %s: in the join file, spell it as one of them",
				quote(names[at[0]]), quote(names[at[1]]), quote(field))
		case head.origin == fromSetting:
			return nil, fmt.Errorf("there is no column %s in `columns`, which has %s: add it there, or correct `key` or `time`", quote(field), list(head.names))
		default:
			return nil, fmt.Errorf("there is no column %s; the columns found are %s: name one of them in the source's `key` or `time` or, if the file has no header, list its columns in `columns`",
				quote(field), list(head.names))
		}
	}
	return names, nil
}
