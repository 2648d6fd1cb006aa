package expr

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// This is what an expression notices for a trial run. None of it changes a result.

// innerPath is a field that is read in a value, as .amount is in sum(items, .amount).
type innerPath struct {
	name   string
	places []*jsonscan.Place
	tried  bool // in an object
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

// TypeDoubt words the first == that was false, and might not be if its
// text were a boolean or a number. It is empty for none.
func (e *Expr) TypeDoubt() string {
	if e.machine.doubt == nil {
		return ""
	}
	return *e.machine.doubt
}

// suspect is given two values that are unequal.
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

// sameNumber has a machine of its own, so that its work is not counted.
func sameNumber(a, b Value) bool {
	v, err := new(machine).run(func(m *machine) Value {
		x, isX := m.asNumber(a)
		y, isY := m.asNumber(b)
		return boolean(isX && isY && m.compareNumbers(x, y) == 0)
	})
	return err == nil && v.IsTrue()
}

// watch notes a field that is read in a value. The scope watches those of a collected source.
func (c *compiler) watch(n *node, of term) *innerPath {
	inner := &innerPath{name: spelling(n)}
	if of.onField != nil {
		of.onField(n.path)
	} else {
		c.paths = append(c.paths, inner)
	}
	return inner
}

// followRecords follows those of a collected source through what returns them as they are.
func (t *term) followRecords(args []term) {
	switch n := t.node; {
	case n.form == formCall && slices.Contains([]string{"filter", "sortBy", "reverse", "take"}, n.name):
		t.onElementField = args[0].onElementField
	case n.form == formIndex, n.form == formCall && (n.name == "first" || n.name == "last"):
		t.onField = args[0].onElementField
	}
}
