package expr

func evalsOf(args []term) []eval {
	evals := make([]eval, len(args))
	for i, arg := range args {
		evals[i] = arg.eval
	}
	return evals
}

// unary builds a function of one argument, as binary and ternary do for two and three. Such a
// function gives nil if any argument is nil.
func unary(f func(*machine, Value) Value) builder {
	return func(args []term) eval {
		x := args[0].eval
		return func(m *machine) Value {
			if a := x(m); !a.isNil() {
				return f(m, a)
			}
			return Value{}
		}
	}
}

func binary(f func(m *machine, a, b Value) Value) builder {
	return func(args []term) eval {
		x, y := args[0].eval, args[1].eval
		return func(m *machine) Value {
			if a, b := x(m), y(m); !a.isNil() && !b.isNil() {
				return f(m, a, b)
			}
			return Value{}
		}
	}
}

func ternary(f func(m *machine, a, b, c Value) Value) builder {
	return func(args []term) eval {
		x, y, z := args[0].eval, args[1].eval, args[2].eval
		return func(m *machine) Value {
			if a, b, c := x(m), y(m), z(m); !a.isNil() && !b.isNil() && !c.isNil() {
				return f(m, a, b, c)
			}
			return Value{}
		}
	}
}

// with builds the one-argument form of f, in which second is the default for the other argument.
func with(second Value, f func(m *machine, a, b Value) Value) builder {
	return unary(func(m *machine, a Value) Value { return f(m, a, second) })
}

// test builds an operator that is false if either side is nil.
func test(f func(m *machine, a, b Value) bool) builder {
	return func(args []term) eval {
		x, y := args[0].eval, args[1].eval
		return func(m *machine) Value {
			a, b := x(m), y(m)
			return boolean(!a.isNil() && !b.isNil() && f(m, a, b))
		}
	}
}

// ordering builds a comparison such as < or >=. The comparison is true if the result of
// [machine.order] lies between low and high, inclusive.
func ordering(low, high int) builder {
	return func(args []term) eval {
		x, y := args[0].eval, args[1].eval
		return func(m *machine) Value {
			a, b := x(m), y(m)
			if a.isNil() || b.isNil() {
				return boolean(false)
			}
			order := m.order(a, b)
			return boolean(low <= order && order <= high)
		}
	}
}

func equality(want bool) builder {
	return func(args []term) eval {
		x, y := args[0].eval, args[1].eval
		word, isWord := wordOf(args[1].node)
		if !isWord {
			return func(m *machine) Value { return boolean(m.equal(x(m), y(m)) == want) }
		}
		return func(m *machine) Value { // the commonest condition of all
			v := x(m)
			if v.isText() {
				return boolean((string(m.text(v)) == word) == want)
			}
			return boolean(m.equal(v, y(m)) == want)
		}
	}
}

// wordOf returns the text of n, and reports whether n is a text literal that does not spell a
// number.
func wordOf(n *node) (string, bool) {
	if n.form != formLiteral || !n.value.isText() {
		return "", false
	}
	var m machine
	_, numeric := m.asNumber(n.value)
	return string(m.text(n.value)), !numeric
}

func buildIn(args []term) eval {
	x, y := args[0].eval, args[1].eval
	set := textSet(args[1].node)
	return func(m *machine) Value {
		v := x(m)
		if set != nil && v.isText() {
			return boolean(set[string(m.text(v))])
		}
		return boolean(m.within(v, y(m)))
	}
}

// textSet returns the items of a list of text literals as a set. For any other node it returns nil.
func textSet(list *node) map[string]bool {
	if list.form != formList {
		return nil
	}
	set := map[string]bool{}
	for _, item := range list.args {
		if !item.value.isText() {
			return nil
		}
		set[string(item.value.bytes())] = true
	}
	return set
}

func buildAnd(args []term) eval {
	x, y := args[0].eval, args[1].eval
	return func(m *machine) Value { return boolean(x(m).IsTrue() && y(m).IsTrue()) }
}

func buildOr(args []term) eval {
	x, y := args[0].eval, args[1].eval
	return func(m *machine) Value { return boolean(x(m).IsTrue() || y(m).IsTrue()) }
}

func buildNot(args []term) eval {
	x := args[0].eval
	return func(m *machine) Value { return boolean(!x(m).IsTrue()) }
}

func buildCoalesce(args []term) eval {
	x, y := args[0].eval, args[1].eval
	return func(m *machine) Value {
		if v := x(m); !v.isNil() {
			return v
		}
		return y(m)
	}
}

func buildChoice(args []term) eval {
	condition, x, y := args[0].eval, args[1].eval, args[2].eval
	return func(m *machine) Value {
		if condition(m).IsTrue() {
			return x(m)
		}
		return y(m)
	}
}
