package expr

import "github.com/jetjoin/jetjoin/internal/version"

// Replay has the expression evaluated as a given version did.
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

// isTimeOnlyByV2 reports whether a constant is a time that version 2 read, and that is now
// ambiguous. It fails when it is evaluated, not when it is compiled, so that stored settings open.
func isTimeOnlyByV2(n *node, constant eval) bool {
	if n.form != formCall || n.name != "time" {
		return false
	}
	_, then := (&machine{rules: version.Second}).run(constant)
	_, now := new(machine).run(constant)
	return then == nil && now != nil
}
