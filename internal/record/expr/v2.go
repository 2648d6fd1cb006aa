package expr

import "github.com/jetjoin/jetjoin/internal/version"

// Replay makes the expression evaluate as it did under the given version.
func (e *Expr) Replay(rules version.Number) { e.machine.rules = rules }

// byV2 reports whether version 2 is replayed, in which no text counted as a boolean.
func (m *machine) byV2() bool { return m.rules.UpTo(version.Second) }

// wholeCondition is [asCondition] for a whole where or delete_when, which version 2
// took for false if it gave any value but true.
func wholeCondition(root term) eval {
	if root.types&^booleans == 0 {
		return root.eval
	}
	checked := asCondition(root)
	return func(m *machine) Value {
		if m.byV2() {
			return root.eval(m)
		}
		return checked(m)
	}
}

// isTimeOnlyByV2 reports whether n is a constant call of time() that version 2 could read, and that
// is now refused as ambiguous. Such a call fails when evaluated and not when compiled, so that
// settings stored by version 2 can still be opened.
func isTimeOnlyByV2(n *node, constant eval) bool {
	if n.form != formCall || n.name != "time" {
		return false
	}
	_, then := (&machine{rules: version.Second}).run(constant)
	_, now := new(machine).run(constant)
	return then == nil && now != nil
}
