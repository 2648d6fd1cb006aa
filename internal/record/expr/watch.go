package expr

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// This file gathers the signs of mistakes that a trial run reports. Nothing here changes a result.

// innerPath is a field that is read in a value, as .amount is in sum(items, .amount).
type innerPath struct {
	name   string
	places []*jsonscan.Place
	tried  bool // the field has been looked for in at least one object
}

// Unfound returns the fields that were read in elements or other objects, and that none had.
func (e *Expr) Unfound() (names []string) {
	for _, p := range e.paths {
		if p.tried && !slices.ContainsFunc(p.places, func(at *jsonscan.Place) bool { return at.Seen }) && !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

// WatchTypes has later evaluations look out for what [Expr.TypeDoubt] reports.
func (e *Expr) WatchTypes() { e.machine.doubt = new(string) }

// TypeDoubt describes the first == that was false, but might have been true if its text had been a
// boolean or a number. It returns "" if there was no such comparison.
func (e *Expr) TypeDoubt() string {
	if e.machine.doubt == nil {
		return ""
	}
	return *e.machine.doubt
}

// suspect notes two unequal values for [Expr.TypeDoubt], if they may differ only in their types.
func (m *machine) suspect(a, b Value) {
	if *m.doubt != "" {
		return
	}
	misspelt := func(text, other Value) bool {
		_, spelled := new(machine).spelledBoolean(text)
		return text.isText() && other.kind == kindBool && !spelled
	}
	if misspelt(a, b) || misspelt(b, a) || a.isText() && b.isText() && sameNumber(a, b) {
		*m.doubt = fmt.Sprintf("%s is not %s", describe(a), describe(b))
	}
}

// sameNumber reports whether a and b count as equal numbers. It uses a machine of its own, so that
// its work does not count against the evaluation.
func sameNumber(a, b Value) bool {
	v, err := new(machine).run(func(m *machine) Value {
		x, isX := m.asNumber(a)
		y, isY := m.asNumber(b)
		return boolean(isX && isY && m.compareNumbers(x, y) == 0)
	})
	return err == nil && v.IsTrue()
}

// watch registers a field that is read inside a value, for [Expr.Unfound]. A field in the records
// of a collected source is passed to the scope instead.
func (c *compiler) watch(n *node, of term) *innerPath {
	inner := &innerPath{name: spelling(n)}
	if of.onField != nil {
		of.onField(n.path)
	} else {
		c.paths = append(c.paths, inner)
	}
	return inner
}

// followRecords notes that t gives records of a collected source, if t is an index or a function,
// such as filter or first, that returns such records unchanged.
func (t *term) followRecords(args []term) {
	switch n := t.node; {
	case n.form == formCall && slices.Contains([]string{"filter", "sortBy", "reverse", "take"}, n.name):
		t.onElementField = args[0].onElementField
	case n.form == formIndex, n.form == formCall && (n.name == "first" || n.name == "last"):
		t.onField = args[0].onElementField
	}
}
