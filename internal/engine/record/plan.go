package record

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// plan is a Spec worked out into what to read from records and write to rows.
// It holds scratch space, so each Reader has its own.
type plan struct {
	sources []sourcePlan
	columns []Column
}

type sourcePlan struct {
	scanner  jsonscan.Scanner
	declared []field
	key      []lookup
	time     *lookup
	times    eventtime.Parser
	// selected are the body fields that rows take from this source.
	selected []lookup
}

// lookup is a field with the places where the scanner may leave its value.
type lookup struct {
	field
	places []*jsonscan.Place // best first
}

func (p *sourcePlan) lookup(f field) lookup {
	if f.origin != fromBody {
		return lookup{field: f}
	}
	return lookup{f, p.scanner.Watch(f.path)}
}

// found returns the JSON value that the last scan found, or nil.
func (l *lookup) found() []byte {
	for _, p := range l.places {
		if p.Value != nil {
			return p.Value
		}
	}
	return nil
}

// Check returns the first mistake in the names of fields that a join uses, or in
// how it reads their times.
func Check(join *spec.Spec) *spec.Error {
	_, bad := compile(join)
	return bad
}

func compile(join *spec.Spec) (*plan, *spec.Error) {
	p := &plan{sources: make([]sourcePlan, len(join.Sources))}
	joinKey, bad := parseFields("key", join.Key)
	if bad != nil {
		return nil, bad
	}
	for i, source := range join.Sources {
		if bad := p.sources[i].compile(source); bad != nil {
			return nil, bad
		}
	}
	return p, p.compileColumns(join, joinKey)
}

func (p *sourcePlan) compile(source spec.Source) (bad *spec.Error) {
	path := "sources." + source.Name
	if p.declared, bad = parseFields(path+".fields", source.Fields); bad != nil {
		return bad
	}
	key, bad := parseFields(path+".key", source.Key)
	if bad != nil {
		return bad
	}
	for _, f := range key {
		p.key = append(p.key, p.lookup(f))
	}
	if source.Time != "" {
		f, err := parseField(source.Time)
		if err != nil {
			return spec.Mistake(path+".time", err.Error())
		}
		p.time = new(p.lookup(f))
	}
	var err error
	if p.times.Format, err = eventtime.ParseFormat(source.TimeFormat); err != nil {
		return spec.Mistake(path+".time_format", fmt.Sprintf("time_format %q %v", spec.Shorten(source.TimeFormat), err))
	}
	if p.times.Zone, err = eventtime.LoadZone(source.TimeZone); err != nil {
		return spec.Mistake(path+".time_zone", fmt.Sprintf("time_zone %q %v", spec.Shorten(source.TimeZone), err))
	}
	return nil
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

// bodyNames returns the names of the fields that the join uses in a source's
// records, and of those among them that it cannot do without.
func (p *sourcePlan) bodyNames() (used, needed []string) {
	add := func(f field) {
		if f.origin == fromBody && !slices.Contains(used, f.name) {
			used = append(used, f.name)
		}
	}
	for _, l := range p.key {
		add(l.field)
	}
	if p.time != nil {
		add(p.time.field)
	}
	needed = slices.Clone(used)
	for _, l := range p.selected {
		add(l.field)
	}
	for _, f := range p.declared {
		add(f)
	}
	return used, needed
}
