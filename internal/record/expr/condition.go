package expr

import "bytes"

// asCondition wraps the evaluation of t so that it gives true, false or nil, and fails on any other
// value.
func asCondition(t term) eval {
	if t.types&^booleans == 0 {
		return t.eval
	}
	operand := t.eval
	return func(m *machine) Value {
		v := operand(m)
		if v.kind <= kindBool {
			return v
		}
		if spelled, ok := m.spelledBoolean(v); ok {
			return spelled
		}
		panic(notCondition(t.node, v))
	}
}

// spelledBoolean converts the text "true" or "false" to a boolean. Headers and CSV cells hold only
// text, so this is how they carry a boolean.
func (m *machine) spelledBoolean(v Value) (_ Value, ok bool) {
	const longest = len(`"\u0066\u0061\u006c\u0073\u0065"`)
	if !v.isText() || len(v.bytes()) > longest || m.byV2() {
		return v, false
	}
	text := m.text(v)
	isTrue := bytes.Equal(text, []byte("true"))
	return boolean(isTrue), isTrue || bytes.Equal(text, []byte("false"))
}

func notCondition(n *node, v Value) failure {
	name := brief(n)
	if !n.isPlace() && n.form != formCall && n.form != formElement {
		name = "(" + name + ")"
	}
	comparison := name + " == " + describe(v)
	switch {
	case v.isNumber():
		comparison = name + " != 0"
	case !v.isText():
		comparison = "len(" + name + ") > 0"
	}
	return failf("%s is not true or false: write a comparison, such as %s, or %s != nil for any value", describe(v), comparison, name)
}
