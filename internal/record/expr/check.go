package expr

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// check refuses what can be seen to fail, or to mislead, whatever the records hold.
func (c *compiler) check(n *node, args []term) {
	checkCollected(n, args)
	checkRecord(n, args)
	if n.form == formPath && args[0].types&objects == 0 || n.form == formIndex && args[0].types&(arrays|objects) == 0 {
		if of := args[0]; of.types != 0 {
			refuse(n.at, "%s is %s, so this is always nil", brief(of.node), of.types)
		}
	}
	if n.builtin == nil {
		return
	}
	for i, arg := range args {
		want := n.builtin.takes[min(i, len(n.builtin.takes)-1)]
		if arg.types != 0 && arg.types&want == 0 {
			refuse(arg.node.start(), "%s needs %s, but %s is %s%s", n.title(), want, brief(arg.node), arg.types, typeAdvice(n, arg))
		}
	}
	switch n.name {
	case "==", "!=", "<", "<=", ">", ">=":
		checkComparable(n, args[0], args[1])
		checkComparable(n, args[1], args[0])
	case "round":
		if places := args[len(args)-1]; len(args) == 2 && places.isConstant() && places.types != 0 {
			c.evaluate(places.node, binary((*machine).round)([]term{{eval: constant(integer(0))}, places}))
		}
	case "time":
		if args[0].node.form == formElement && c.array.collected {
			refuse(n.at, "a collected record has no time of its own here: read one of its fields, as in time(.created_at)")
		}
	case "sum", "avg", "count", "any", "all", "filter", "distinct", "sortBy":
		checkUsesElement(args)
	}
}

func typeAdvice(n *node, arg term) string {
	switch {
	case n.name == "or" && arg.node.form == formLiteral:
		return `: for one of several values write x in ["a", "b"], for a default x ?? "a", and to join text +`
	case n.name == "in" && arg.types.isText():
		return `: write x in ["a", "b"], or to look in text, text contains part`
	case n.name == "in":
		return ": write x in [1, 2]"
	case n.name == "contains" && arg.types == arrays:
		return ": write element in array"
	case arg.types == numbers && n.builtin.takes[0]&texts == texts:
		return ": put it in quotes, or in string()"
	}
	return ""
}

// checkComparable refuses a comparison whose sides are never of one type.
func checkComparable(n *node, a, b term) {
	like := a.types
	if like&numbers != 0 {
		like |= numericTexts
	}
	if like&numericTexts != 0 {
		like |= numbers
	}
	if like&texts != 0 && a.types != numbers {
		like |= texts
	}
	if a.types == 0 || b.types == 0 || like&b.types != 0 || a.isConstant() {
		return
	}
	advice := ""
	if a.node.name == "time" && b.types.isText() {
		advice = ": write time(" + brief(b.node) + ")"
	} else if a.types == arrays && b.types == numbers {
		advice = ": write len(" + brief(a.node) + ")"
	}
	refuse(n.at, "%s is %s and %s is %s, so %s cannot compare them%s", brief(a.node), a.types, brief(b.node), b.types, n.name, advice)
}

// checkUsesElement catches the dot that was left out of sum(items, .price).
func checkUsesElement(args []term) {
	if len(args) < 2 || args[1].varies || args[1].node.find((*node).isLoop) != nil {
		return
	}
	array := spelling(args[0].node)
	if name := args[1].node.find(func(n *node) bool { return n.form == formName && spelling(n) != array }); name != nil {
		refuse(name.at, "this is the same for every element of %s: for a field of the element write %s",
			spec.Shorten(array), spec.Shorten(dotted(name.path)))
	}
}

func checkCollected(n *node, args []term) {
	i := slices.IndexFunc(args, func(arg term) bool { return arg.collected })
	if i < 0 {
		return
	}
	source := brief(args[i].node)
	const never = "%[1]s is collected, so it is an array of records and never nil: "
	switch isNil := n.form == formOperator && len(args) == 2 && args[1-i].types == 0; {
	case n.form == formPath:
		refuseFieldOfCollected(args[0].node, n.path)
	case n.name == "==" && isNil, n.name == "not":
		refuse(n.at, never+"write len(%[1]s) == 0", source)
	case n.name == "!=" && isNil:
		refuse(n.at, never+"write len(%[1]s) > 0", source)
	case n.name == "??" && i == 0:
		refuse(n.at, never+"write len(%[1]s) > 0 ? %[1]s : …", source)
	case n.name == "sum" && len(args) == 1:
		refuse(n.at, "%[1]s is an array of records: say what to add up, as in sum(%[1]s, .amount)", source)
	case n.name == "avg" && len(args) == 1, isExtreme(n.name) && !n.isLoop():
		refuse(n.at, "%[1]s is an array of records: say which field, as in %[2]s(%[1]s, .amount), or inside another loop %[2]s(map(%[1]s, .amount))", source, n.name)
	case n.name == "join":
		refuse(n.at, "%[1]s is an array of records: say which field, as in %[2]s(map(%[1]s, .amount))", source, n.name)
	}
}

// checkRecord refuses an expression that uses a source's single record as an array or as a
// condition, or that compares the record with nil although the source is not optional.
func checkRecord(n *node, args []term) {
	i := slices.IndexFunc(args, func(arg term) bool { return arg.record })
	if i < 0 || n.builtin == nil {
		return
	}
	source, want := brief(args[i].node), n.builtin.takes[min(i, len(n.builtin.takes)-1)]
	switch {
	case n.name == "len", n.form == formCall && want&(arrays|objects) == arrays:
		refuse(n.at, "%[1]s is one record, not an array: write %[1]s == nil to test for it, or %[1]s.amount for a field. "+
			"Only match: collect makes an array, of each source after the first", source)
	case n.name == "==" && args[1-i].types == 0 && !args[i].optional:
		refuse(n.at, "%[1]s is in every row, so it is never nil: for rows without it, give %[1]s the setting optional: true", source)
	case want == booleans:
		refuse(args[i].node.at, "%[1]s is a record, never true or false: write %[1]s != nil, or %[1]s == nil", source)
	}
}

func refuseFieldOfCollected(source *node, path []string) {
	refuse(source.at, "%[1]s is collected, so it is an array of records: write sum(%[1]s, %[2]s), map(%[1]s, %[2]s) or first(%[1]s)%[3]s",
		brief(source), spec.Shorten(dotted(path)), spec.Shorten(pathSuffix(path)))
}
