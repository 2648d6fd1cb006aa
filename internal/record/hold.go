package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/parse/debezium"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is the setting hold. Whoever meets a record first leaves out the fields that are not held: the
// router, a feeder, or else the shard. The join can name only held fields, so it decides the same
// about a record before and after, and it does not matter how many of them have done so.

// holdPlan is what a source with hold keeps of its records.
type holdPlan struct {
	// fields are those that hold names, and those that the key and the time are made from.
	fields []field
	filter jsonscan.Filter

	record Record
	event  []byte
}

// compileHold comes after the source's key and time.
func (p *inputPlan) compileHold(setting string, source *spec.Source) *spec.Error {
	if len(source.Hold) == 0 {
		return nil
	}
	fields, bad := parseFields(setting, source.Hold)
	if bad != nil {
		return bad
	}
	for _, text := range source.Hold {
		switch {
		case text == "*" || strings.HasSuffix(text, ".*"):
			return spec.Mistake(setting, fmt.Sprintf(`hold takes no wildcard, as in %q: a name holds all that is inside its field, and without hold a record stays whole`, spec.Shorten(text)))
		case strings.HasPrefix(text, source.Name+":"):
			return spec.Mistake(setting, fmt.Sprintf(`hold names the fields of its own source, so leave %q out of %q`, source.Name+":", spec.Shorten(text)))
		}
	}
	for _, l := range p.placingReads() {
		fields = append(fields, l.field)
	}
	p.hold = &holdPlan{fields: slices.DeleteFunc(fields, func(f field) bool { return f.origin != fromBody })}
	p.hold.addTo(&p.hold.filter)
	if p.each == nil {
		return nil
	}
	// A record must go on showing whether it has been split: see [eachPlan.checkSplit].
	p.hold.filter.Add(p.each.element.name, jsonscan.KeepPresence)
	for i, step := range p.each.steps {
		step.hold = new(jsonscan.Filter)
		p.hold.addTo(step.hold)
		for _, later := range p.each.steps[i:] {
			step.hold.Add(later.array.name, jsonscan.KeepWhole)
		}
		if step.array.name != step.made[0].name {
			p.hold.filter.AddUnlessArray(step.array.name)
		}
	}
	return nil
}

func (h *holdPlan) addTo(filter *jsonscan.Filter) {
	for _, f := range h.fields {
		filter.Add(f.name, jsonscan.KeepWhole)
	}
}

// holds reports whether the join may name a field of this input.
func (p *inputPlan) holds(f field) bool {
	return p.hold == nil || f.origin != fromBody || p.hold.filter.KeepsWhole(f.name) || p.computed.find(f) != nil
}

// checkHeld refuses a field that the join names and does not hold, which would be null in every
// record. It comes last, when every field that the join names is known.
func (p *plan) checkHeld() *spec.Error {
	for i, input := range p.inputs {
		if input.hold == nil {
			continue
		}
		for _, use := range []struct {
			by     string
			fields []lookup
		}{{"an expression", input.evaluated}, {"dedupe", input.dedupe}, {"select, or a table's by,", input.selected}} {
			for _, l := range use.fields {
				if l.computed != nil || l.origin != fromBody || input.hold.filter.KeepsWhole(l.name) {
					continue
				}
				source := spec.Input(p.join, i)
				advice := spec.Suggest(l.name, source.Hold)
				if l.name == source.Name {
					advice = fmt.Sprintf("for all that the source holds, write %s:*", source.Name)
				}
				return spec.Mistake(spec.InputPath(p.join, i)+".hold", fmt.Sprintf("source %s does not hold %q, which %s names: add it to hold, or %s",
					source.Name, spec.Shorten(l.name), use.by, advice))
			}
		}
	}
	return nil
}

// amongHolders returns those of some inputs that hold a field. If none does it returns them all,
// for [plan.checkHeld] to refuse.
func (p *plan) amongHolders(inputs []int, f field) []int {
	holders := slices.DeleteFunc(slices.Clone(inputs), func(input int) bool { return !p.inputs[input].holds(f) })
	if len(holders) == 0 {
		return inputs
	}
	return holders
}

// Hold returns a record without the fields that its source does not hold. The result is valid until
// the next call. A record that is not a JSON object, or is an event that is yet to be opened, comes
// back as it is.
func (r *Reader) Hold(rec *Record) *Record {
	if !r.hasHold {
		return rec
	}
	input := spec.InputIndex(r.join, rec.Source)
	if input < 0 || r.inputs[input].hold == nil || r.inputs[input].events != nil && opOf(rec) == "" {
		return rec
	}
	h := r.inputs[input].hold
	h.record = *rec
	h.record.Data = h.filter.Apply(rec.Data)
	return &h.record
}

// HeldBody is [Reader.Hold] for a feeder, which publishes bodies. A Debezium event stays an event.
func (r *Reader) HeldBody(input int, body []byte) []byte {
	p := r.inputs[input]
	switch {
	case p.hold == nil:
		return body
	case p.events == nil:
		return p.hold.filter.Apply(jsonscan.TrimMark(body))
	}
	event, err := p.events.decoder.Decode(body)
	image, row := `"after":`, event.After
	if event.Op == debezium.Delete {
		image, row = `"before":`, event.Before
	}
	if err != nil || row == nil {
		return body
	}
	// The row's values are decoded already, so the event needs no schema.
	h := p.hold
	h.event = fmt.Appendf(h.event[:0], `{"op":%q,%s%s`, event.Op, image, h.filter.Apply(row))
	if event.Source != nil {
		h.event = append(append(h.event, `,"source":`...), event.Source...)
	}
	h.event = append(h.event, '}')
	return h.event
}
