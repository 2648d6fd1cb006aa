package joinfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// each takes a list of steps, or one step.
func each(to *spec.Each) setter {
	form := eachStep(to).shape
	form.Type, form.Items, form.MinItems = []string{"string", "array"}, new(form), 1
	return setter{form, func(v value) *spec.Error {
		switch {
		case v.Kind != yaml.SequenceNode:
			return eachStep(to).set(v)
		case len(v.Content) == 0:
			return v.wrong("is empty: fill it in, or leave it out")
		case len(v.Content) > spec.MaxEachSteps:
			return v.wrong(fmt.Sprintf("has more than the %d entries that are allowed", spec.MaxEachSteps))
		}
		step := to
		var taken []string // a later step would hide these fields
		for i, node := range v.Content {
			if i > 0 {
				step.Then = new(spec.Each)
				step = step.Then
			}
			entry := v.child(strconv.Itoa(i), node, node.Line)
			if bad := eachStep(step).set(entry); bad != nil {
				return bad
			}
			for _, name := range []string{step.As, step.At} {
				if name != "" && slices.Contains(taken, name) {
					return entry.wrong(fmt.Sprintf("gives the name %s, which an earlier entry uses: choose another", spec.Shorten(name)))
				}
			}
			outermost, _, _ := strings.Cut(step.Array, ".")
			taken = append(taken, outermost, step.As, step.At)
		}
		return nil
	}}
}

func eachStep(to *spec.Each) setter {
	return parsed(shape{Type: []string{"string"}, Pattern: " as "}, func(text string) string {
		array, names, _ := strings.Cut(text, " as ")
		as, at, indexed := strings.Cut(names, " at ")
		*to = spec.Each{Array: strings.TrimSpace(array), As: strings.TrimSpace(as), At: strings.TrimSpace(at)}
		outermost, _, _ := strings.Cut(to.Array, ".")
		switch {
		case !plainName.MatchString(to.As):
			return `name the array, and give its element a name of letters, digits and _, as in "each: items as item", or for nested arrays "each: [orders as order, order.items as item]"`
		case indexed && (!plainName.MatchString(to.At) || to.At == to.As || to.At == outermost):
			return `give the index a name of its own, of letters, digits and _, as in "each: items as item at i"`
		}
		return ""
	})
}
