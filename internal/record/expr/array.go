package expr

// loop is a function that evaluates its second argument for each element of its first.
type loop func(m *machine, array Value, body func(element Value) Value) Value

func (l loop) build(args []term) eval {
	of, body, cost := args[0].eval, args[1].eval, step*args[1].steps
	return func(m *machine) Value {
		array := of(m)
		if array.isNil() {
			return array
		}
		outer := m.element
		v := l(m, array, func(element Value) Value {
			m.spend(cost)
			m.element = element
			return body(m)
		})
		m.element = outer
		return v
	}
}

func itself(element Value) Value { return element }

func (m *machine) sum(array Value) Value { return m.sumOf(array, itself) }

func (m *machine) sumOf(array Value, body func(Value) Value) Value {
	total := integer(0)
	for element := range m.elements(array) {
		if v := body(element); !v.isNil() {
			total = addition.apply(m, total, v)
		}
	}
	return total
}

func (m *machine) average(array Value) Value { return m.averageOf(array, itself) }

// averageOf returns the mean of the values that body gives for the elements. It skips nil values,
// and returns nil if no value remains.
func (m *machine) averageOf(array Value, body func(Value) Value) Value {
	n := 0
	total := m.sumOf(array, func(element Value) Value {
		v := body(element)
		if !v.isNil() {
			n++
		}
		return v
	})
	return division.apply(m, total, integer(n))
}

// countPresent is count with no condition, which leaves out nil and false.
func (m *machine) countPresent(array Value) Value {
	return m.countWhere(array, func(v Value) Value { return boolean(v.kind > kindBool || v.IsTrue()) })
}

func (m *machine) countWhere(array Value, body func(Value) Value) Value {
	n := 0
	for element := range m.elements(array) {
		if body(element).IsTrue() {
			n++
		}
	}
	return integer(n)
}

func (m *machine) any(array Value, body func(Value) Value) Value {
	for element := range m.elements(array) {
		if body(element).IsTrue() {
			return boolean(true)
		}
	}
	return boolean(false)
}

func (m *machine) all(array Value, body func(Value) Value) Value {
	for element := range m.elements(array) {
		if !body(element).IsTrue() {
			return boolean(false)
		}
	}
	return boolean(true)
}

func (m *machine) filter(array Value, body func(Value) Value) Value {
	start := len(m.pending)
	for element := range m.elements(array) {
		if body(element).IsTrue() {
			m.push(element)
		}
	}
	return m.list(start)
}

func (m *machine) mapped(array Value, body func(Value) Value) Value {
	start := len(m.pending)
	for element := range m.elements(array) {
		m.push(body(element))
	}
	return m.list(start)
}

func (m *machine) first(array Value) Value { return m.index(mustBeArray(array), integer(0)) }
func (m *machine) last(array Value) Value  { return m.index(mustBeArray(array), integer(-1)) }

// extreme builds min, for a sign of -1, or max. An array stands for its elements.
func extreme(sign int) builder {
	return func(args []term) eval {
		evals := evalsOf(args)
		return func(m *machine) (best Value) {
			for _, arg := range evals {
				v := arg(m)
				if !v.isArray() {
					best = m.better(sign, best, v)
					continue
				}
				for element := range m.elements(v) {
					best = m.better(sign, best, element)
				}
			}
			return m.plainIfNumber(best)
		}
	}
}

// extremeOver is min or max as a loop.
func extremeOver(sign int) loop {
	return func(m *machine, array Value, body func(Value) Value) (best Value) {
		for element := range m.elements(array) {
			best = m.better(sign, best, body(element))
		}
		return m.plainIfNumber(best)
	}
}

func (m *machine) better(sign int, best, v Value) Value {
	if v.isNil() {
		return best
	}
	if mustBeOrdered(v); best.isNil() || m.order(v, best) == sign {
		return v
	}
	return best
}

func (m *machine) plainIfNumber(v Value) Value {
	if n, ok := m.asNumber(v); ok {
		return m.plain(n)
	}
	return v
}

func buildList(args []term) eval {
	evals := evalsOf(args)
	return func(m *machine) Value {
		start := len(m.pending)
		for _, item := range evals {
			m.push(item(m))
		}
		return m.list(start)
	}
}

// buildObject builds an object literal. The result is held as JSON text, as all objects are.
func buildObject(names []string, args []term) eval {
	values := buildList(args)
	labels := make([][]byte, len(names))
	for i, name := range names {
		labels[i] = append(Text([]byte(name)).AppendJSON(nil), ':')
	}
	return func(m *machine) Value {
		items := values(m).items()
		start := len(m.bytes)
		m.bytes = append(m.bytes, '{')
		for i, item := range items {
			if i > 0 {
				m.bytes = append(m.bytes, ',')
			}
			m.bytes = append(m.bytes, labels[i]...)
			m.appendJSON(start, item)
		}
		m.bytes = append(m.bytes, '}')
		return holding(kindObject, m.finish(start))
	}
}
