package spec

import "strings"

// Overlap reports whether some message may be read by both of two inputs.
func Overlap(a, b *Source) bool {
	if a.From.Subject == "" || b.From.Subject == "" {
		return false
	}
	as, bs := strings.Split(a.From.Subject, "."), strings.Split(b.From.Subject, ".")
	for i := range min(len(as), len(bs)) {
		switch x, y := as[i], bs[i]; {
		case x == ">" || y == ">":
			return true
		case x != y && x != "*" && y != "*":
			return false
		}
	}
	return len(as) == len(bs)
}
