package expr

import "slices"

// This file finds the parts of an expression that can be kept as running values.

// foldKind is what a [Fold] makes of the values that reach it.
type foldKind uint8

const (
	foldCount foldKind = iota
	foldAny            // counts the elements that pass
	foldAll            // counts the elements that do not
	foldSum
	foldAverage
	foldMin
	foldMax
	foldFirst
	foldLast
	foldDistinct
	foldList
	foldLowest // keeps the records that tie for a min
	foldHighest
)

var foldKinds = map[string]foldKind{
	"len": foldCount, "count": foldCount, "any": foldAny, "all": foldAll, "sum": foldSum, "avg": foldAverage,
	"min": foldMin, "max": foldMax, "first": foldFirst, "last": foldLast, "distinct": foldDistinct,
}

// Fold is a part of an expression, such as sum(filter(orders, .paid), .total), that takes a collected source's
// records one at a time and needs none of them again. What it has made of them so far is a [Running].
//
// A record is added in two steps, so that a record which one fold refuses is in no other: [Fold.Take] and
// [Fold.Admits] may fail, and [Fold.Add] then cannot. A Fold is not safe for concurrent use.
type Fold struct {
	text   string
	kind   foldKind
	stages []stage
	whole  bool // it reads a record as a whole, and not only its fields

	machine machine
	take    eval
	// What the last record has given. It gives nothing if it is filtered out, or its value is skipped.
	given    bool
	record   Value
	value    Value
	order    orderKinds // of value, for min and max
	identity []byte     // of value, for distinct
}

// stage is a step from a record to the value that it gives.
type stage struct {
	role stageRole
	body *node
	eval eval
}

type stageRole uint8

const (
	mapsValue stageRole = iota
	keepsIfTrue
	keepsUnlessTrue
	keepsIfPresent // has no body
)

// CountFold returns the fold that is len(source).
func CountFold(source string) *Fold { return newFold("len("+source+")", foldCount) }

// FieldListFold returns a fold whose result is an array of every value that it is given, in order.
func FieldListFold(text string) *Fold { return newFold(text, foldList) }

// ListFold is [FieldListFold] for whole records.
func ListFold(text string) *Fold {
	f := newFold(text, foldList)
	f.whole = true
	return f
}

func newFold(text string, kind foldKind) *Fold {
	f := &Fold{text: text, kind: kind, given: true}
	f.take = f.evaluate
	return f
}

// String spells the fold. Folds of one source that are spelled alike give the same results.
func (f *Fold) String() string { return f.text }

// ReadsWhole reports whether [Fold.Take] needs the record, though its fields come from [Binding.Fields].
func (f *Fold) ReadsWhole() bool { return f.whole }

// Grows reports whether a running value can grow with every record.
func (f *Fold) Grows() bool { return f.kind >= foldDistinct }

// Lists reports whether the fold is a [ListFold].
func (f *Fold) Lists() bool { return f.kind == foldList }

// PicksEarlier reports whether the result can have the time of a record that is not the window's last.
// onlySource says that the window has no records of other sources.
func (f *Fold) PicksEarlier(onlySource bool) bool {
	if onlySource && (f.kind == foldLast || f.kind == foldMax) {
		return slices.ContainsFunc(f.stages, func(s stage) bool { return s.role != mapsValue })
	}
	return f.kind >= foldMin
}

// foldOf returns n as a fold that is yet to be compiled, or nil. It goes by syntax alone, so
// the array that the fold starts from may be any name.
func foldOf(n *node) *Fold {
	call, stages := n, []stage(nil) // from last to first
	if n.form == formPath {         // first(orders).id keeps the id, and not the order
		call, stages = n.args[0], []stage{{body: &node{form: formPath, at: n.at, path: n.path, args: []*node{{form: formElement, at: n.at}}}}}
	}
	kind, folds := foldKinds[call.name]
	if call.form != formCall || !folds || len(call.args) > 1 && !call.isLoop() || call != n && kind != foldFirst && kind != foldLast {
		return nil
	}
	switch {
	case call.isLoop() && kind == foldAll:
		stages = append(stages, stage{role: keepsUnlessTrue, body: call.args[1]})
	case call.isLoop() && kind <= foldAny:
		stages = append(stages, stage{role: keepsIfTrue, body: call.args[1]})
	case call.isLoop():
		stages = append(stages, stage{body: call.args[1]})
	case call.name == "count":
		stages = append(stages, stage{role: keepsIfPresent})
	}
	array := call.args[0]
	for ; array.isLoop() && (array.name == "filter" || array.name == "map"); array = array.args[0] {
		if stages = append(stages, stage{body: array.args[1]}); array.name == "filter" {
			stages[len(stages)-1].role = keepsIfTrue
		}
	}
	named := func(n *node) bool { return n.form == formName || n.form == formField }
	if array.form != formName || slices.ContainsFunc(stages, func(s stage) bool { return s.body != nil && s.body.find(named) != nil }) {
		return nil
	}
	f := newFold(spelling(n), kind)
	slices.Reverse(stages)
	f.stages = stages
	return f
}

// fold compiles n, which has the shape of the fold f. If n starts from a collected source whose scope
// keeps running values, the term reads such a value whenever there is one.
func (c *compiler) fold(n *node, f *Fold) term {
	var source Binding
	inputs := len(c.inputs)
	c.foldSource = &source
	t := c.compile(n)
	if c.foldSource = nil; source.Running == nil {
		return t
	}
	f.compile(source)
	running, overRecords := source.Running(f), t.eval
	t.eval = func(m *machine) Value {
		if r := running(); r != nil {
			return m.take(f.result(m, r))
		}
		return overRecords(m)
	}
	if source.Fields != nil { // there are no records to show
		c.inputs = append(c.inputs[:inputs], input{f.text, t.eval})
	}
	return t
}

func (f *Fold) compile(source Binding) {
	c := compiler{scope: source.Fields, array: term{readTime: source.ReadTime}}
	isRecord := true // the element, until a stage maps it
	for i := range f.stages {
		s := &f.stages[i]
		if s.body == nil {
			f.whole = f.whole || isRecord
			continue
		}
		body := s.body
		if body.form == formBody {
			body = body.args[0]
		}
		if isRecord && source.Fields != nil {
			body = withFieldsAsNames(body)
		}
		t := c.compile(body)
		if f.whole = f.whole || isRecord && t.varies; s.role == mapsValue {
			s.eval, isRecord = t.eval, false
		} else {
			s.eval = asCondition(t)
		}
	}
	f.whole = f.whole || isRecord && f.kind > foldAll
	f.machine.kept = make([]kept, c.kept)
}

// withFieldsAsNames returns a loop's body with each field of the element as a name. The scan that finds
// a record's key then finds those fields too.
func withFieldsAsNames(n *node) *node {
	if n.form == formPath && n.args[0].form == formElement {
		return &node{form: formName, at: n.at, path: n.path}
	}
	copied := *n
	copied.args = slices.Clone(n.args)
	for i, arg := range n.args {
		if arg.form != formBody {
			copied.args[i] = withFieldsAsNames(arg)
		}
	}
	return &copied
}

// Take works out what a record gives, for [Fold.Admits] and [Fold.Add]. The record must stay valid until then.
// An error is a sentence fragment that names the offending value.
func (f *Fold) Take(record Value) error {
	if f.given, f.record, f.value, f.order = true, record, record, 0; len(f.stages) == 0 && f.kind != foldDistinct {
		return nil
	}
	_, err := f.machine.run(f.take)
	if err != nil || f.machine.made > maxIdle {
		f.machine.release()
	}
	return err
}

func (f *Fold) evaluate(m *machine) Value {
	m.element = m.take(f.value)
	for i := 0; i < len(f.stages) && f.given; i++ {
		switch s := &f.stages[i]; s.role {
		case mapsValue:
			m.element = s.eval(m)
		case keepsIfPresent:
			f.given = m.element.kind > kindBool || m.element.IsTrue()
		default:
			f.given = s.eval(m).IsTrue() == (s.role == keepsIfTrue)
		}
	}
	switch f.value = m.element; {
	case !f.given, f.kind <= foldAll:
	case f.kind == foldFirst || f.kind == foldLast:
	case f.value.isNil():
		f.given = f.KeepsTies()
	case f.kind == foldSum || f.kind == foldAverage:
		f.value = m.plain(m.number(f.value))
	case f.kind == foldDistinct:
		f.identity = m.appendIdentity(f.identity[:0], f.value)
	default:
		f.value, f.order = m.ordered(f.value)
	}
	return f.value
}

// Unless has the expression give nil whenever lacks returns true.
func (e *Expr) Unless(lacks func() bool) {
	whole := e.eval
	e.eval = func(m *machine) Value {
		if lacks() {
			return Value{}
		}
		return whole(m)
	}
}

// FailIf has the expression fail with a problem whenever lacks returns true.
func (e *Expr) FailIf(lacks func() bool, problem string) {
	e.Unless(func() bool {
		if lacks() {
			panic(failure(problem))
		}
		return false
	})
}
