// Package expr compiles and evaluates the expressions of a join file.
//
// The syntax is expr-lang's, whose parser reads it. The meaning is defined here
// and in docs/expressions.md. What an expression decides is replayed, so its
// results, its failures and what it counts as work are a stored format.
package expr

import (
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// Scope says what names mean. Its errors become an [*Error] at the name's place.
type Scope interface {
	// Name binds a name, given as the longest path of fields that the expression spells out. The
	// path is the whole of orders.customer.email or of a["b c"], but only items in items[0].sku.
	Name(path []string) (Binding, error)
	// Field binds the argument of field("…"), which is a field as the join file writes it.
	Field(form string) (Binding, error)
}

// Binding is what a name means.
type Binding struct {
	// Get returns the value now, which must stay valid for as long as the result of Eval.
	Get func() Value
	// Rest is the end of the path that Get has not resolved.
	Rest []string
	// Computed, if set, is the expression that gives the value. It has the same scope.
	Computed *Expr
	// Collected says that Get gives a collected source: an array of records, never nil.
	Collected bool
	// Record says that Get gives the one record of a source or a table, which is nil only if Optional.
	Record, Optional bool
	// OnElementField, if set, is called while compiling with each field that the expression reads
	// in the records of a collected source.
	OnElementField func(path []string)
	// Running, if set, is called while compiling with each fold of a collected source. The function that it
	// returns gives the fold's value now, or nil to have the fold go over the records that Get gives.
	Running func(*Fold) func() *Running
	// Fields, if set, binds the fields of the record that a fold is about to take.
	Fields Scope
	// OnRecords, if set, is called while compiling if a collected source is read outside any fold.
	OnRecords func()
	// OnTime, if set, is told when compiling that Time is used.
	OnTime func()
	// Time gives the value of time(source). It is set if the name is a source or a table itself.
	Time func() Value
	// NoTime is set in place of Time if time(source) is not allowed for this name, and says why.
	NoTime string
	// ReadTime parses the name's value for time(value). Its error completes a sentence that starts
	// "the time X". If ReadTime is nil, the usual spellings of a time are accepted.
	ReadTime func(text []byte, rules version.Number) (time.Time, error)
}

// Error is a mistake in an expression that is found when compiling, without any record.
type Error struct {
	Offset  int    // in bytes
	Problem string // what is wrong, and the right way to write it
}

func (e *Error) Error() string { return e.Problem }

// Expr is a compiled expression. It is not safe for concurrent use.
type Expr struct {
	tree    *node
	eval    eval
	inputs  []input
	paths   []*innerPath
	machine machine
}

// input is something that an expression reads from its scope.
type input struct {
	name string
	eval eval
}

// Compile checks an expression and binds its names. Any error is an [*Error].
func Compile(text string, scope Scope) (*Expr, error) { return compile(text, scope, anything) }

// CompileCondition is [Compile] that also refuses what is never true or false. The
// expression then gives true, false or nil, or fails.
func CompileCondition(text string, scope Scope) (*Expr, error) { return compile(text, scope, booleans) }

func compile(text string, scope Scope, want types) (_ *Expr, err error) {
	defer catch[*Error](&err)
	tree := parse(text)
	c := compiler{scope: scope}
	root := c.compile(tree)
	if want == booleans && root.types&booleans == 0 {
		refuse(0, "this gives %s, never true or false: compare it with something, as in total > 0 or status == \"paid\"", root.types)
	}
	if want == booleans {
		root.eval = wholeCondition(root)
	}
	return &Expr{tree: tree, eval: root.eval, inputs: c.inputs, paths: c.paths, machine: machine{kept: make([]kept, c.kept)}}, nil
}

// Eval returns the value now, which is valid until the next Eval. An error is a
// sentence fragment that names the offending value.
func (e *Expr) Eval() (Value, error) {
	v, err := e.machine.run(e.eval)
	if err != nil || e.machine.made > maxIdle {
		e.machine.release()
	}
	return v, err
}

// Words reads the expression back in plain words.
func (e *Expr) Words() string { return words(e.tree) }

// Seen lists each name that the expression reads with its value now, shortened.
// It leaves the result of Eval valid.
func (e *Expr) Seen() string {
	var seen []string
	listed := map[string]bool{}
	for _, in := range e.inputs {
		if listed[in.name] {
			continue
		}
		listed[in.name] = true
		if v, err := new(machine).run(in.eval); err == nil {
			seen = append(seen, in.name+" is "+describe(v))
		}
	}
	return strings.Join(seen, ", ")
}

// catch, when deferred, recovers from a panic with an error of type E and stores the error in err.
// Compile errors and evaluation failures are raised as panics, so that the code for the successful
// case needs no error checks.
func catch[E error](err *error) {
	switch caught := recover().(type) {
	case nil:
	case E:
		*err = caught
	default:
		panic(caught)
	}
}
