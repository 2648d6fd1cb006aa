package expr

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// term is a compiled node, and what is known of it.
type term struct {
	node  *node
	eval  eval
	types types
	steps int // operations in one evaluation, apart from those of inner loops

	reads     bool // it depends on the scope
	varies    bool // it depends on # of the loop that it stands in
	collected bool // it is a collected source
	record    bool // it is the one record of a source or a table
	optional  bool // a row may lack that record

	readTime func(text []byte, rules version.Number) (time.Time, error) // how to read a time, from the first name in the term that has a reader

	// These tell the scope which fields are read in the records of a collected source. onField is
	// set if the term is one such record, and onElementField if the term is an array of them.
	onField, onElementField func(path []string)
}

func (t term) isConstant() bool { return !t.reads && !t.varies }

type compiler struct {
	scope  Scope
	inputs []input
	paths  []*innerPath
	kept   int
	array  term // the array that the innermost loop runs over

	// foldSource is set while a fold is being compiled, and gets the binding of the array that the fold starts from.
	foldSource *Binding

	// constants evaluates every constant part of the expression and holds the results, so that all
	// the constants together get the limits of one evaluation.
	constants machine
}

func (c *compiler) compile(n *node) term {
	if c.foldSource == nil {
		if f := foldOf(n); f != nil {
			return c.fold(n, f)
		}
	}
	switch n.form {
	case formLiteral:
		return term{node: n, eval: constant(n.value), types: gives(n), steps: 1}
	case formName, formField:
		return c.name(n, c.bind(n))
	case formElement:
		return term{node: n, eval: func(m *machine) Value { return m.element }, types: anything, steps: 1, varies: true, readTime: c.array.readTime, onField: c.array.onElementField}
	case formBody:
		return c.compile(n.args[0])
	case formCall:
		if arg := n.args[0]; n.name == "time" && (arg.form == formName || arg.form == formField) {
			return c.timeOf(n, arg)
		}
	}
	args := make([]term, len(n.args))
	for i, arg := range n.args {
		if i == 0 && n.isLoop() {
			args[i] = c.arrayOf(n)
			continue
		} else if arg.form != formBody {
			args[i] = c.compile(arg)
			continue
		}
		outer := c.array
		c.array = args[0]
		args[i] = c.once(c.compile(arg))
		c.array = outer
	}
	return c.combine(n, args)
}

// combine makes the term of a node from those of its arguments.
func (c *compiler) combine(n *node, args []term) term {
	c.check(n, args)
	t := term{node: n, types: gives(n), steps: 1}
	own := args // the arguments that are evaluated once for each evaluation of n
	if n.isLoop() {
		own = args[:1]
	}
	t.reads = slices.ContainsFunc(args, func(arg term) bool { return arg.reads })
	t.varies = slices.ContainsFunc(own, func(arg term) bool { return arg.varies })
	for i := range own {
		if t.varies {
			own[i] = c.once(own[i])
		}
		if t.steps += own[i].steps; t.readTime == nil && t.types != numbers {
			t.readTime = own[i].readTime
		}
	}

	for i := range args {
		if n.builtin != nil && i < len(n.builtin.takes) && n.builtin.takes[i] == booleans {
			args[i].eval = asCondition(args[i])
		}
	}
	t.followRecords(args)
	switch n.form {
	case formPath:
		t.eval = readPath(args[0].eval, n.path, c.watch(n, args[0]))
	case formIndex:
		t.eval = binary((*machine).index)(args)
	case formList:
		t.eval = buildList(args)
	case formObject:
		t.eval = buildObject(n.path, args)
	default:
		if n.isLoop() {
			t.eval = n.builtin.loop.build(args)
		} else {
			t.eval = n.builtin.build(args)
		}
	}

	switch {
	case t.isConstant() && isTimeOnlyByV2(n, t.eval):
		t.reads = true
	case t.isConstant():
		t.eval, t.steps = constant(c.evaluate(n, t.eval)), 1
	case n.isPlace():
		c.inputs[len(c.inputs)-1] = input{spelling(n), t.eval} // items[0].sku says more than items
	}
	return t
}

func constant(v Value) eval { return func(*machine) Value { return v } }

// evaluate evaluates a constant part of an expression while compiling. A failure is reported as a
// mistake in the join file.
func (c *compiler) evaluate(n *node, e eval) (v Value) {
	var err error
	func() {
		defer catch[failure](&err)
		v = e(&c.constants)
	}()
	if err != nil {
		refuse(n.start(), "%v", err)
	}
	return v
}

// once makes a term inside a loop be evaluated only once, if its value is the same for every
// element. Otherwise a name would be read again for each element, and the work limit would not
// count that reading.
func (c *compiler) once(t term) term {
	if t.varies || !t.reads {
		return t
	}
	slot, first := c.kept, t.eval
	c.kept++
	t.steps, t.eval = 1, func(m *machine) Value {
		if !m.kept[slot].known {
			m.kept[slot] = kept{first(m), true}
		}
		return m.kept[slot].value
	}
	return t
}

func (c *compiler) bind(n *node) (b Binding) {
	var err error
	if n.form == formField {
		b, err = c.scope.Field(n.name)
	} else {
		b, err = c.scope.Name(slices.Clone(n.path))
	}
	if err != nil {
		refuse(n.at, "%v", err)
	}
	return b
}

func (c *compiler) name(n *node, b Binding) term {
	get := b.Get
	t := term{node: n, types: anything, steps: 1, reads: true, readTime: b.ReadTime}
	t.eval = func(m *machine) Value { return m.take(get()) }
	switch {
	case b.Collected && len(b.Rest) > 0:
		source := *n
		source.path = n.path[:max(len(n.path)-len(b.Rest), 0)]
		refuseFieldOfCollected(&source, b.Rest)
	case b.Collected:
		t.types, t.collected, t.onElementField = arrays, true, b.OnElementField
		if c.foldSource != nil {
			*c.foldSource = b
		} else if b.OnRecords != nil {
			b.OnRecords()
		}
	case len(b.Rest) > 0:
		t.eval = readPath(t.eval, b.Rest, c.watch(n, t))
	case b.Record:
		t.types, t.record, t.optional = objects, true, b.Optional
	}
	c.inputs = append(c.inputs, input{spelling(n), t.eval})
	return t
}

// timeOf compiles time(name), where the name may be a source.
func (c *compiler) timeOf(call, name *node) term {
	b := c.bind(name)
	switch {
	case len(b.Rest) > 0 || b.Time == nil && b.NoTime == "":
		return c.combine(call, []term{c.name(name, b)})
	case b.Time == nil:
		refuse(name.at, "%s", b.NoTime)
	case b.OnTime != nil:
		b.OnTime()
	}
	get := b.Time
	t := term{node: call, eval: func(*machine) Value { return get() }, types: numbers, steps: 1, reads: true}
	c.inputs = append(c.inputs, input{spelling(call), t.eval})
	return t
}
