package expr

import (
	"strconv"
	"strings"

	"github.com/expr-lang/expr/parser/utils"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// spelling writes a node as an expression, with every inner operator in parentheses.
func spelling(n *node) string {
	args := make([]string, len(n.args))
	for i, arg := range n.args {
		args[i] = spelling(arg)
		operand := n.form == formOperator && arg.form == formOperator
		readInto := i == 0 && (n.form == formPath || n.form == formIndex) && (arg.form == formOperator || arg.form == formLiteral)
		if operand || readInto || n.form == formBody && args[i][0] == '{' {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch n.form {
	case formLiteral:
		return literal(n.value)
	case formName:
		return n.path[0] + pathSuffix(n.path[1:])
	case formField:
		return "field(" + quote(n.name) + ")"
	case formElement:
		return "#"
	case formPath:
		if n.args[0].form == formElement {
			return dotted(n.path)
		}
		return args[0] + pathSuffix(n.path)
	case formIndex:
		return args[0] + "[" + args[1] + "]"
	case formList:
		return "[" + strings.Join(args, ", ") + "]"
	case formObject:
		return object(n.path, args)
	case formCall:
		return n.name + "(" + strings.Join(args, ", ") + ")"
	case formBody:
		return args[0]
	}
	switch len(args) {
	case 1:
		return n.name + " " + args[0]
	case 2:
		return args[0] + " " + n.name + " " + args[1]
	}
	return args[0] + " ? " + args[1] + " : " + args[2]
}

// brief spells a node for a message.
func brief(n *node) string { return spec.Shorten(spelling(n)) }

func literal(v Value) string {
	switch {
	case v.isNil():
		return "nil"
	case v.isText():
		return quote(string(v.bytes()))
	}
	return string(v.AppendJSON(nil))
}

// quote puts text in quotes, escaping by a fixed rule. The result of strconv.Quote would change
// with the version of Unicode.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted = append(quoted, '\\', byte(r))
		case r < ' ' || 0x7f <= r && r <= 0x9f:
			quoted = append(quoted, `\u`+strconv.FormatInt(0x10000+int64(r), 16)[1:]...)
		default:
			quoted = append(quoted, string(r)...)
		}
	}
	return string(append(quoted, '"'))
}

func object(names, values []string) string {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = quote(name) + ": " + values[i]
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// pathSuffix spells a path as it follows a value.
func pathSuffix(path []string) string {
	var suffix strings.Builder
	for _, name := range path {
		if utils.IsValidIdentifier(name) {
			suffix.WriteString("." + name)
		} else {
			suffix.WriteString("[" + quote(name) + "]")
		}
	}
	return suffix.String()
}

// dotted spells a path in the element of a loop.
func dotted(path []string) string {
	suffix := pathSuffix(path)
	if suffix[0] == '[' {
		return "#" + suffix
	}
	return suffix
}
