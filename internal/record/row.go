package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Match is the records that a row is made of: the sources' records, and the table entries that have
// been found so far.
type Match interface {
	// AppendColumn appends the JSON value of a [Column].
	AppendColumn(dst []byte, picks []Pick) []byte
	// Collected visits the records of a collected source, each with its [Reader.AppendComputed].
	Collected(source int, visit func(data, computed []byte))
	// Time returns an input's record's time in Unix nanoseconds, if it has one.
	Time(input int) (int64, bool)
	// Uncomputed returns the first [Reader.Uncomputed] of the sources' records.
	Uncomputed() error
}

// rowPlan is the join's own compute and where.
type rowPlan struct {
	computed computedFields
	where    *condition
	// timesRead are the inputs that stand in a time(source).
	timesRead []int
	// reads gathers what the expression that is being compiled reads.
	reads  rowReads
	stages rowStages
	window *WindowPlan // see [plan.windowPlan]

	match        Match
	turn         uint64 // counts the matches
	computedSize int    // the bytes of the match's early computed fields: see [rowStages]
}

func (p *plan) compileRow() (bad *spec.Error) {
	for _, c := range p.join.Compute {
		if spec.InputIndex(p.join, c.Name) >= 0 {
			return spec.Mistake("compute."+c.Name, fmt.Sprintf("%s is the name of a source or a table: give the computed field another", c.Name))
		}
	}
	for i := range p.join.Sources {
		if p.join.Sources[i].Pick == spec.PickNearest && p.join.Match == spec.MatchCollect { // a row from before the pick has records to choose from
			p.held[spec.Anchor].timeAsked, p.held[i].timeAsked = true, true
		}
	}
	var reads []rowReads
	w := p.windowPlan()
	for i := range p.join.Compute {
		w.begin("compute." + p.join.Compute[i].Name)
		if bad = p.row.computed.compile("compute", p.join.Compute[i:i+1], rowScope{p}); bad != nil {
			return bad
		}
		p.row.reads.folds = w.takeRead()
		reads, p.row.reads = append(reads, p.row.reads), rowReads{}
	}
	w.begin("where")
	p.row.where, bad = compileCondition("where", p.join.Where, rowScope{p})
	p.row.stages = p.stage(reads, p.row.reads)
	if p.row.reads.folds = w.takeRead(); w != nil && bad == nil {
		w.guard(append(reads, p.row.reads))
	}
	w.begin("select")
	return bad
}

// lookup finds a field among those that the join computes.
func (p *rowPlan) lookup(f field) (lookup, bool) {
	l, ok := p.computed.lookup(f)
	if ok {
		p.reads.computed = append(p.reads.computed, l.computed)
	}
	return l, ok
}

// WhyRowFiltered says what the join's where saw in the row that it has just held back.
func (r *Reader) WhyRowFiltered() string { return r.row.where.whyNot() }

// rowScope resolves the names in the join's own expressions: sources, tables and computed fields.
type rowScope struct{ *plan }

func (s rowScope) Name(path []string) (expr.Binding, error) {
	if l, ok := s.row.lookup(bodyField(path...)); ok {
		b := expr.Binding{Get: func() expr.Value { return expr.JSON(l.found()) }}
		if s.windowPlan() != nil && len(path) == 1 {
			b.Computed = l.computed.Expr
		}
		return b, nil
	}
	input := spec.InputIndex(s.join, path[0])
	switch {
	case input < 0:
		if b, known, err := s.windowName(path); known {
			return b, err
		}
		return expr.Binding{}, s.unknown(path)
	case s.level(input) >= 0:
		return s.bindArray(input, path)
	case s.collects(input):
		b := expr.Binding{
			Rest: path[1:], Collected: true, ReadTime: s.held[input].readTime,
			OnElementField: func(path []string) { recordScope{s.held[input]}.bind(bodyField(path...)) },
			NoTime:         path[0] + " is collected, so it has a time for each record: read the field, as in map(" + path[0] + ", time(.at))",
		}
		if w := s.windowPlan(); w != nil {
			w.bind(input, &b)
		} else {
			b.Get, b.Running = s.collected(input), s.running(input)
		}
		return b, nil
	case len(path) > 1:
		pick, err := s.pickFrom(input, bodyField(path[1:]...))
		if err != nil {
			return expr.Binding{}, err
		}
		return s.bind([]Pick{pick}), nil
	}
	b := s.bind([]Pick{s.pick(input, field{origin: wholeRecord})})
	b.Record, b.Optional = true, spec.Input(s.join, input).Optional
	s.held[input].timeAsked = true
	b.OnTime = func() { s.row.timesRead = append(s.row.timesRead, input) }
	b.Time = func() (v expr.Value) {
		if t, ok := s.row.match.Time(input); ok {
			v = expr.Seconds(t)
		}
		return v
	}
	return b, nil
}

func (s rowScope) Field(form string) (expr.Binding, error) {
	c, err := s.compileField(form, len(s.inputs))
	if err == nil {
		c.Picks[0], err = s.pickOfRow(c.Picks[0])
	}
	if err != nil {
		return expr.Binding{}, err
	}
	return s.bind(s.windowPlan().listed(c.Picks)), nil
}

func (s rowScope) unknown(path []string) error {
	name := spec.Shorten(path[0])
	if slices.ContainsFunc(s.join.Compute, func(c spec.Computed) bool { return c.Name == path[0] }) {
		return fmt.Errorf("%s is not computed yet here: an entry can use only those above it", name)
	}
	choices := append(spec.InputNames(s.join), s.row.computed.names()...)
	problem := fmt.Sprintf("there is no source, table or computed field %q: %s", name, spec.Suggest(name, choices))
	if len(path) == 1 {
		problem += fmt.Sprintf(". A record's field needs its source, as in %s.%s", spec.Input(s.join, 0).Name, name)
	}
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.ReplaceAll(c, "-", "_") == path[0] }); i >= 0 {
		problem += fmt.Sprintf(`. For a name with a hyphen, write field("%s:%s")`, choices[i], strings.Join(path[1:], "."))
	}
	return errors.New(problem)
}

func (p *plan) collects(input int) bool {
	if spec.FormOf(p.join) == spec.FormWindow {
		return spec.KindOf(p.join, input) == spec.SourceInput
	}
	return p.join.Match == spec.MatchCollect && input != spec.Anchor && !spec.KindOf(p.join, input).IsTable() && p.join.Sources[input].Pick == ""
}

func (s rowScope) bind(picks []Pick) (b expr.Binding) {
	var text []byte
	b.Get = s.oncePerRow(func() expr.Value {
		text = s.row.match.AppendColumn(text[:0], picks)
		return expr.JSON(text)
	})
	for _, pick := range picks {
		if !pick.OfRow() {
			s.row.reads.inputs = append(s.row.reads.inputs, pick.Source)
		}
	}
	if picks[0].OfRow() {
		return b
	}
	held := s.held[picks[0].Source]
	if b.ReadTime = held.readTime; len(picks) == 1 && picks[0].InBody() {
		held.evaluated = append(held.evaluated, held.selected[picks[0].Span])
	}
	return b
}

// collected gives a source's records, each with its computed fields after its own.
func (s rowScope) collected(source int) func() expr.Value {
	s.held[source].computedAsked = true
	var records []expr.Value
	var merged []byte
	return s.oncePerRow(func() expr.Value {
		records, merged = records[:0], merged[:0]
		s.row.match.Collected(source, func(data, computed []byte) {
			if start := len(merged); len(computed) > 0 {
				merged = AppendWithComputed(merged, data, computed)
				data = merged[start:]
			}
			records = append(records, expr.JSON(data))
		})
		return expr.List(records)
	})
}

// AppendWithComputed appends a record as expressions see it, with its computed fields after its own.
func AppendWithComputed(dst, data, computed []byte) []byte {
	return append(appendMembers(append(dst, data[:len(data)-1]...), computed), '}')
}

// RunningMatch is a [Match] that may know a fold's value without a pass over the records.
type RunningMatch interface {
	// Running returns the value of a fold over a collected source's records, or nil.
	Running(source int, fold *expr.Fold) *expr.Running
}

func (s rowScope) running(source int) func(*expr.Fold) func() *expr.Running {
	return func(fold *expr.Fold) func() *expr.Running {
		return func() *expr.Running {
			if m, ok := s.row.match.(RunningMatch); ok {
				return m.Running(source, fold)
			}
			return nil
		}
	}
}

// oncePerRow caches the result of fetch for the current row, so that a name inside a loop is not
// fetched again for each element.
func (s rowScope) oncePerRow(fetch func() expr.Value) func() expr.Value {
	var v expr.Value
	var turn uint64
	return func() expr.Value {
		if turn != s.row.turn {
			v, turn = fetch(), s.row.turn
		}
		return v
	}
}
