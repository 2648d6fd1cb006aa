package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Expression is a compiled expression of a join, with its text and the setting that it came from.
type Expression struct {
	Setting string // its dotted path in the join file
	Text    string
	*expr.Expr
}

func compileExpression(setting, text string, scope expr.Scope, compile func(string, expr.Scope) (*expr.Expr, error)) (Expression, *spec.Error) {
	e, err := compile(text, scope)
	if bad, ok := errors.AsType[*expr.Error](err); ok {
		return Expression{}, spec.MistakeAt(setting, bad.Offset, setting+": "+bad.Problem)
	}
	return Expression{setting, text, e}, nil
}

// failure turns an error of Eval into the detail of a dead letter, by naming the setting.
func (e *Expression) failure(err error) error {
	return fmt.Errorf("%s cannot be evaluated: %w", e.Setting, err)
}

// condition is a where or a delete_when.
type condition struct {
	Expression
	// readsMessage says that the condition reads a field that is not in the body, such as $subject.
	readsBody, readsMessage bool
	// reads are the fields that an input's condition reads.
	reads []lookup
	// after are the computed fields that come before the condition, up to the last field that the
	// condition reads.
	after computedFields
}

// compileCondition returns nil for a setting that is absent.
func compileCondition(setting, text string, scope expr.Scope) (*condition, *spec.Error) {
	if text == "" {
		return nil, nil
	}
	e, bad := compileExpression(setting, text, scope, expr.CompileCondition)
	return &condition{Expression: e}, bad
}

func (c *condition) holds() (bool, error) {
	v, err := c.Eval()
	if err != nil {
		return false, c.failure(err)
	}
	return v.IsTrue(), nil
}

// surelyFails reports whether the condition is not true, and no failure of a computed field can be why.
func (c *condition) surelyFails() bool {
	holds, err := c.holds()
	return err == nil && !holds && !slices.ContainsFunc(c.after, func(f *computedField) bool { return f.failed })
}

// dependsOn reports whether an input's condition, which may be nil, reads a field of some kind, either
// itself or through computed fields.
func (c *condition) dependsOn(kind func(lookup) bool) bool {
	if c == nil {
		return false
	}
	reads := slices.Clone(c.reads)
	for _, computed := range slices.Backward(c.after) {
		if slices.ContainsFunc(reads, func(l lookup) bool { return l.computed == computed }) {
			reads = append(reads, computed.reads...)
		}
	}
	return slices.ContainsFunc(reads, kind)
}

// whyNot returns a sentence that says the condition is not true, with the values that it read.
func (c *condition) whyNot() string {
	why := fmt.Sprintf("%s, which is `%s`, is not true", c.Setting, spec.Shorten(c.Text))
	if seen := c.Seen(); seen != "" {
		why += ": " + seen
	}
	return why
}

// computedField is an entry of a compute.
type computedField struct {
	Expression
	name string
	// member is its text in an object, as ,"name":value. The value starts at prefix.
	member []byte
	prefix int
	whole  jsonscan.Place
	inside *jsonscan.Scanner // nil unless some field lies inside it
	// start is the offset of member in the text of all the record's computed fields.
	start     int
	readsBody bool
	failed    bool // when it was last evaluated

	// reads are the fields that an input's computed field reads. placing says that the input's key
	// or time is made from this field.
	reads   []lookup
	placing bool

	// uses counts the places that read this field. If only the key reads it, keyOnly is set. A
	// value of plain text is then kept in keyText and not in member, which saves encoding the text
	// as JSON and decoding it again.
	uses    int
	keyOnly bool
	keyText []byte
}

// markPlacing notes that a key or a time is made from c, which may be nil.
func (c *computedField) markPlacing() {
	if c == nil || c.placing {
		return
	}
	c.placing = true
	for _, l := range c.reads {
		l.computed.markPlacing()
	}
}

// computedFields are the entries of a compute, in order.
type computedFields []*computedField

// compile compiles the entries and appends them to cs. Each expression can use the entries before
// it, because scope looks names up in cs.
func (cs *computedFields) compile(setting string, entries []spec.Computed, scope expr.Scope) *spec.Error {
	for _, entry := range entries {
		e, bad := compileExpression(setting+"."+entry.Name, entry.Expression, scope, expr.Compile)
		if bad != nil {
			return bad
		}
		member := append(jsonscan.AppendString([]byte{','}, entry.Name), ':')
		*cs = append(*cs, &computedField{Expression: e, name: entry.Name, member: member, prefix: len(member)})
	}
	return nil
}

func (cs computedFields) find(f field) (inside *computedField) {
	for _, c := range cs {
		if f.origin == fromBody && c.name == f.name {
			return c
		} else if f.origin == fromBody && c.name == f.path[0] {
			inside = c
		}
	}
	return inside
}

func (cs computedFields) lookup(f field) (lookup, bool) {
	c := cs.find(f)
	if c == nil {
		return lookup{}, false
	}
	if c.uses++; c.name == f.name {
		return lookup{f, []*jsonscan.Place{&c.whole}, c}, true
	}
	if c.inside == nil {
		c.inside = new(jsonscan.Scanner)
	}
	return lookup{f, c.inside.Watch(f.path[1:]), c}, true
}

func (cs computedFields) names() (names []string) {
	for _, c := range cs {
		names = append(names, c.name)
	}
	return names
}

// maxComputedSize is how many bytes the computed fields of a record or a row may have together.
const maxComputedSize = 8 << 20

var errComputedSize = fmt.Errorf("the computed fields come to more than %d MiB", maxComputedSize>>20)

// evaluate computes the fields, and returns the first failure. That field is null, and so are the
// later ones, except for those that the key or the time is made from: a record's shard must not
// depend on other fields.
func (cs computedFields) evaluate() error {
	_, failure := cs.evaluateAfter(0)
	return failure
}

// evaluateAll is like evaluate, but only the fields that fail are null.
func (cs computedFields) evaluateAll() error {
	_, failure := cs.run(0, true)
	return failure
}

// evaluateAfter is like evaluate, when fields computed earlier have already used size bytes of
// maxComputedSize. It returns the new total.
func (cs computedFields) evaluateAfter(size int) (int, error) { return cs.run(size, false) }

func (cs computedFields) run(size int, all bool) (_ int, failure error) {
	for _, c := range cs {
		v, err := expr.Value{}, failure
		if failure == nil || c.placing || all {
			v, err = c.Eval()
		}
		if c.failed = false; c.keyOnly {
			if c.keyText = v.PlainText(); len(c.keyText) > 0 {
				continue
			}
		}
		if err == nil {
			if c.member = v.AppendJSON(c.member[:c.prefix]); size+len(c.member) > maxComputedSize {
				c.member, err = slices.Clone(c.member[:c.prefix]), errComputedSize // frees the value's memory
			}
		}
		if c.failed = err != nil; c.failed {
			if c.member = append(c.member[:c.prefix], "null"...); failure == nil {
				failure = c.failure(err)
			}
		}
		c.start, size, c.whole.Value = size, size+len(c.member), c.member[c.prefix:]
		if c.inside != nil {
			c.inside.ScanIfObject(c.whole.Value)
		}
	}
	return size, failure
}

// recordScope resolves the names in an input's own expressions. Each name is a field of the input's
// record.
type recordScope struct{ *inputPlan }

func (s recordScope) Name(path []string) (expr.Binding, error) {
	return s.bind(bodyField(path...)), nil
}

func (s recordScope) Field(form string) (expr.Binding, error) {
	f, err := parseField(form)
	if err != nil {
		return expr.Binding{}, err
	}
	return s.bind(f), nil
}

func (s recordScope) bind(f field) expr.Binding {
	l := s.lookup(f)
	s.evaluated = append(s.evaluated, l)
	if f.origin == fromBody {
		return expr.Binding{ReadTime: s.readTime, Get: func() expr.Value { return expr.JSON(l.found()) }}
	}
	if f.origin == fromEvent {
		return expr.Binding{ReadTime: s.readTime, Get: func() expr.Value { return expr.JSON(eventValue(&f, s.record)) }}
	}
	var text []byte
	return expr.Binding{ReadTime: s.readTime, Get: func() (v expr.Value) {
		var found bool
		if text, found = appendMetadata(text[:0], &f, s.record); found {
			v = expr.Text(text)
		}
		return v
	}}
}
