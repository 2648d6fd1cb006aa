package joinfile

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// setter stores one value of the join file in a Spec. The JSON Schema is built from the setters'
// shapes, so the parser and the schema always have the same settings.
type setter struct {
	shape shape
	set   func(value) *spec.Error
}

// settings are the names that may stand in one mapping.
type settings map[string]struct {
	setter
	description string
}

// mapping returns the setter of a mapping that has the known settings. required only goes into the
// schema: missing settings are caught later, when the whole file is checked.
func mapping(known settings, required ...string) setter {
	form := shape{Type: []string{"object"}, Settings: map[string]shape{}, Required: required}
	if len(required) == 0 {
		form.Type = append(form.Type, "null")
	}
	for name, setting := range known {
		setting.shape.Description = setting.description
		form.Settings[name] = setting.shape
	}
	return setter{form, func(parent value) *spec.Error {
		return parent.eachEntry(func(name string, v value) *spec.Error {
			if setting, ok := known[name]; ok {
				return setting.set(v)
			}
			advice := whereBelongs(name, form, parent.path)
			if advice == "" {
				advice = spec.Suggest(name, slices.Sorted(maps.Keys(known)))
			}
			return spec.Mistake(v.path, fmt.Sprintf("unknown setting %q: %s", spec.Shorten(name), advice))
		})
	}}
}

// inputs returns the setter of the sources or of the tables, which are a mapping from names to
// settings.
func inputs[Input any](to *[]Input, kind string, most int, blank func(name string) Input, setterOf func(*Input) setter) setter {
	entry := setterOf(new(blank(""))).shape
	return setter{shape{Type: []string{"object", "null"}, Entries: &entry}, func(parent value) *spec.Error {
		return parent.eachEntry(func(name string, v value) *spec.Error {
			if len(*to) == most {
				return v.wrong(fmt.Sprintf("is one %s too many: the limit is %d", kind, most))
			}
			if v.Kind != yaml.MappingNode && v.Tag != "!!null" {
				if advice := whereBelongs(name, shape{Entries: &entry}, parent.path); advice != "" {
					return v.wrong(fmt.Sprintf("is a setting where a %s should be: %s", kind, advice))
				}
			}
			*to = append(*to, blank(name))
			return setterOf(&(*to)[len(*to)-1]).set(v)
		})
	}}
}

// either returns a setter that accepts a mapping, which goes to long, or a short form, which goes
// to short.
func either(short, long setter) setter {
	form := short.shape
	form.Type, form.Settings, form.Required = append(slices.Clone(form.Type), "object"), long.shape.Settings, long.shape.Required
	return setter{form, func(v value) *spec.Error {
		if v.Kind == yaml.ScalarNode || v.Kind == yaml.SequenceNode && form.Items != nil {
			return short.set(v)
		}
		return long.set(v)
	}}
}

// then returns a setter that also calls next, once s has stored the value.
func (s setter) then(next func(value) *spec.Error) setter {
	return setter{s.shape, func(v value) *spec.Error {
		if bad := s.set(v); bad != nil {
			return bad
		}
		return next(v)
	}}
}
