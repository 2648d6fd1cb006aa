package spec

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Computed is a field that an expression gives.
type Computed struct {
	Name       string `json:"name"`
	Expression string `json:"expression"`
}

// Dedupe holds the setting dedupe. A record is left out if an earlier record, no longer ago than
// Within, had the same key and the same values in the fields By.
type Dedupe struct {
	By     []string      `json:"by"`
	Within time.Duration `json:"within"`
}

// Computes reports whether a field of a source is computed, or lies inside one that is.
func Computes(source *Source, field string) bool {
	return slices.ContainsFunc(source.Compute, func(c Computed) bool { return c.covers(field) })
}

func (c Computed) covers(field string) bool {
	return field == c.Name || strings.HasPrefix(field, c.Name+".")
}

// usedBy reports whether the expression of user may read c. It only searches the text, so c's name
// inside a literal counts too.
func (c Computed) usedBy(user Computed) bool {
	return regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(strings.ToValidUTF8(c.Name, "")) + `($|[^\pL\pN_])`).MatchString(user.Expression)
}

// Placing returns the computed fields that a source's key and time are, or are made from.
func Placing(source *Source) (placing []Computed) {
	for _, c := range slices.Backward(source.Compute) {
		if slices.ContainsFunc(source.Key, c.covers) || c.covers(source.Time) || slices.ContainsFunc(placing, c.usedBy) {
			placing = slices.Insert(placing, 0, c)
		}
	}
	return placing
}

func placingText(source *Source) string {
	var entries []string
	for _, c := range Placing(source) {
		entries = append(entries, c.Name+": "+strings.Join(strings.Fields(c.Expression), " "))
	}
	return strings.Join(entries, "; ")
}
