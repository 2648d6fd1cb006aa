package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// plan is a Spec worked out into what to read from records and write to rows.
// It holds scratch space, so each Reader has its own.
type plan struct {
	join *spec.Spec
	// inputs read records as they arrive, and held read records in the form that a shard keeps. The
	// two plans differ only for a table with the setting fields. Both are indexed by input.
	inputs, held []*inputPlan
	joinKey      []field
	row          rowPlan
	columns      []Column
	flat         flatRow
	hasEvents    bool // some input has format: debezium
	hasHold      bool // some source has hold
	hasGroups    bool // some table is divided by its many fields
}

// inputPlan reads the records of one source or table.
type inputPlan struct {
	scanner  jsonscan.Scanner
	declared []field
	each     *eachPlan
	hold     *holdPlan
	computed computedFields
	where    *condition
	key      []lookup
	time     *lookup
	times    eventtime.Parser
	dedupe   []lookup
	table    *tablePlan
	events   *eventPlan
	// selected are the body fields that rows take from this input.
	selected []lookup
	// spans finds a field in selected by its path, and declaredSet finds one in declared.
	spans       map[string]int
	declaredSet fieldSet
	// picked are the fields that rows take from this input's messages, outside the body.
	picked []field
	// timeAsked says that rows need a record's own time, and computedAsked its computed fields.
	timeAsked, computedAsked bool
	// evaluated are the fields that its own expressions, and the join's, read.
	evaluated []lookup

	// The record that expressions are being evaluated on, and when it arrived.
	record  *Record
	arrival time.Time
}

// lookup is a field with the places where the scanner may leave its value.
type lookup struct {
	field
	places
	computed *computedField // the computed field that this field is, or lies inside; or nil
}

// places are the places in a record where a field may be found, in order of preference.
type places []*jsonscan.Place

// lookup finds a field among those that are computed so far, else in the record.
func (p *inputPlan) lookup(f field) lookup {
	if f.origin != fromBody {
		return lookup{field: f}
	}
	if l, ok := p.computed.lookup(f); ok {
		return l
	}
	return lookup{field: f, places: p.scanner.Watch(f.path)}
}

func (p *inputPlan) lookups(setting string, names []string) (found []lookup, _ *spec.Error) {
	fields, bad := parseFields(setting, names)
	for _, f := range fields {
		found = append(found, p.lookup(f))
	}
	return found, bad
}

func (l lookup) needsBody() bool {
	return l.origin == fromBody && (l.computed == nil || l.computed.readsBody)
}

// found returns the JSON value that the last scan found, or nil.
func (ps places) found() []byte {
	for _, p := range ps {
		if p.Value != nil {
			return p.Value
		}
	}
	return nil
}

// Check returns the first mistake in the names of fields that a join uses, in its
// expressions, or in how it reads times.
func Check(join *spec.Spec) *spec.Error {
	_, bad := compile(join)
	return bad
}

func compile(join *spec.Spec) (_ *plan, bad *spec.Error) {
	p := &plan{join: join}
	if p.joinKey, bad = parseFields("key", join.Key); bad != nil {
		return nil, bad
	}
	// Where a timeout can make a row, a bucket orders all rows by their records' times.
	rowsByTimeout := slices.ContainsFunc(join.Sources, func(s spec.Source) bool { return s.Optional })
	for i, source := range spec.Inputs(join) {
		input, path := &inputPlan{timeAsked: rowsByTimeout && i < len(join.Sources)}, spec.InputPath(join, i)
		p.inputs, p.held = append(p.inputs, input), append(p.held, input)
		if bad = input.compile(path, source); bad == nil && spec.KindOf(join, i).IsTable() {
			bad = p.compileTable(path, i)
		}
		if bad != nil {
			return nil, bad
		}
		p.hasHold = p.hasHold || input.hold != nil
	}
	if bad = p.compileRow(); bad == nil {
		bad = p.compileColumns()
	}
	if bad == nil {
		bad = cmp.Or(p.compileEvents(), p.checkHeld(), p.checkElementFields())
	}
	if bad != nil {
		return nil, bad
	}
	for _, input := range p.inputs {
		for _, l := range input.key {
			if c := l.computed; c != nil {
				c.keyOnly = c.uses == 1 && c.inside == nil && !input.computedAsked
			}
		}
		if input.each != nil {
			input.each.keepArrays(input.uses)
		}
	}
	return p, nil
}

func (p *inputPlan) compile(path string, source *spec.Source) (bad *spec.Error) {
	var err error
	if p.times.Format, err = eventtime.ParseFormat(source.TimeFormat); err != nil {
		return spec.Mistake(path+".time_format", fmt.Sprintf("time_format %q %v", spec.Shorten(source.TimeFormat), err))
	}
	if p.times.Zone, err = eventtime.LoadZone(source.TimeZone); err != nil {
		return spec.Mistake(path+".time_zone", fmt.Sprintf("time_zone %q %v", spec.Shorten(source.TimeZone), err))
	}
	if p.declared, bad = parseFields(path+".fields", source.Fields); bad != nil {
		return bad
	}
	if bad = p.compileEach(path+".each", source); bad != nil {
		return bad
	}
	for i := range source.Compute {
		before := len(p.evaluated)
		if bad = p.computed.compile(path+".compute", source.Compute[i:i+1], recordScope{p}); bad != nil {
			return bad
		}
		p.computed[i].reads = slices.Clone(p.evaluated[before:])
		p.computed[i].readsBody = slices.ContainsFunc(p.evaluated[before:], lookup.needsBody)
	}
	if p.where, bad = p.compileCondition(path+".where", source.Where); bad != nil {
		return bad
	}
	if p.key, bad = p.lookups(path+".key", source.Key); bad != nil {
		return bad
	}
	if source.Time != "" {
		f, err := parseField(source.Time)
		if err != nil {
			return spec.Mistake(path+".time", err.Error())
		}
		p.time = new(p.lookup(f))
	}
	for _, l := range p.placing() {
		l.computed.markPlacing()
	}
	if p.dedupe, bad = p.lookups(path+".dedupe", source.Dedupe.By); bad != nil {
		return bad
	}
	return p.compileHold(path+".hold", source)
}

func (p *inputPlan) compileCondition(setting, text string) (*condition, *spec.Error) {
	before := len(p.evaluated)
	c, bad := compileCondition(setting, text, recordScope{p})
	if c != nil {
		c.reads = slices.Clone(p.evaluated[before:])
		c.readsBody = slices.ContainsFunc(c.reads, lookup.needsBody)
		for _, l := range c.reads {
			c.readsMessage = c.readsMessage || l.origin != fromBody
			c.after = p.computed[:max(len(c.after), slices.Index(p.computed, l.computed)+1)]
		}
	}
	return c, bad
}

// readTime is the time function's way to read a value of this input.
func (p *inputPlan) readTime(text []byte, rules version.Number) (time.Time, error) {
	t, err := p.times.ParseAnyYear(text, p.arrival, rules)
	if usual := (eventtime.Parser{Zone: p.times.Zone}); err != nil {
		if t, err := usual.ParseAnyYear(text, p.arrival, rules); err == nil {
			return t, nil
		}
	}
	return t, err
}

func parseFields(setting string, names []string) ([]field, *spec.Error) {
	fields := make([]field, len(names))
	for i, name := range names {
		var err error
		if fields[i], err = parseField(name); err != nil {
			return nil, spec.Mistake(setting+"."+strconv.Itoa(i), err.Error())
		}
	}
	return fields, nil
}
