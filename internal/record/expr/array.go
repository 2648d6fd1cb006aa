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
	better := func(m *machine, best, v Value) Value {
		switch {
		case v.isNil():
			return best
		case !v.isNumber() && !v.isText():
			panic(failf("%s is not a number or text", describe(v)))
		case best.isNil() || m.order(v, best) == sign:
			return v
		}
		return best
	}
	return func(args []term) eval {
		evals := evalsOf(args)
		return func(m *machine) (best Value) {
			for _, arg := range evals {
				v := arg(m)
				if !v.isArray() {
					best = better(m, best, v)
					continue
				}
				for element := range m.elements(v) {
					best = better(m, best, element)
				}
			}
			if n, ok := m.asNumber(best); ok {
				return m.plain(n)
			}
			return best
		}
	}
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

// buildObject makes an object as JSON, like every other.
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
