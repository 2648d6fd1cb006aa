package expr

import "strings"

// types is a set of what a part of an expression may give, besides nil.
type types uint8

const (
	booleans types = 1 << iota
	numbers
	numericTexts
	otherTexts
	arrays
	objects

	texts    = numericTexts | otherTexts
	anything = booleans | numbers | texts | arrays | objects
)

// typeOf returns the type of a literal value.
func typeOf(v Value) types {
	switch _, isNumber := new(machine).asNumber(v); {
	case v.isNil():
		return 0
	case v.kind == kindBool:
		return booleans
	case v.isNumber():
		return numbers
	case isNumber:
		return numericTexts
	}
	return otherTexts
}

func (t types) isText() bool { return t != 0 && t&^texts == 0 }

func (t types) String() string {
	switch t {
	case 0:
		return "nil"
	case numeric:
		return "a number"
	}
	var names []string
	for _, each := range []struct {
		types
		name string
	}{{numbers, "a number"}, {texts, "text"}, {arrays, "an array"}, {objects, "an object"}, {booleans, "a boolean"}} {
		if t&each.types != 0 {
			names = append(names, each.name)
		}
	}
	return strings.Join(names, " or ")
}

// gives returns the types that n may give, judged by its syntax alone. These types decide whether a
// + joins text or adds numbers.
func gives(n *node) types {
	switch {
	case n.form == formLiteral:
		return typeOf(n.value)
	case n.form == formList:
		return arrays
	case n.form == formObject:
		return objects
	case n.builtin == nil:
		return anything
	case n.builtin.gives == 0:
		return gives(n.args[len(n.args)-2]) | gives(n.args[len(n.args)-1])
	}
	return n.builtin.gives
}
