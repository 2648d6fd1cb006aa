package expr

import (
	"fmt"
	"strings"
)

// words reads a node in plain words.
func words(n *node) string {
	args := make([]string, len(n.args))
	for i, arg := range n.args {
		if args[i] = words(arg); needsParentheses(n, i) {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch n.form {
	case formLiteral, formName:
		return spelling(n)
	case formField:
		return "the field " + quote(n.name)
	case formElement:
		return "it"
	case formPath:
		if n.args[0].form == formElement {
			return "its " + strings.TrimPrefix(pathSuffix(n.path), ".")
		}
		return args[0] + pathSuffix(n.path)
	case formIndex:
		return args[0] + "[" + args[1] + "]"
	case formList:
		return "[" + strings.Join(args, ", ") + "]"
	case formObject:
		return object(n.path, args)
	case formBody:
		return args[0]
	}
	if last := len(args) - 1; n.builtin.more {
		args = []string{strings.Join(args[:last], ", "), args[last]}
	}
	operands := make([]any, len(args))
	for i, arg := range args {
		operands[i] = arg
	}
	return fmt.Sprintf(n.builtin.words, operands...)
}

// needsParentheses reports whether argument i of n needs parentheses when n is put in words. Words
// have no precedence, so parentheses are left out only where just one reading is possible.
func needsParentheses(n *node, i int) bool {
	switch arg := n.args[i]; {
	case arg.builtin == nil:
		return false
	case n.isLogic() && n.name != "not" && arg.isTest():
		return false
	case n.form == formOperator && i == 0 && arg.builtin == n.builtin:
		return n.name != "and" && n.name != "or" && n.name != "+" && n.name != "*"
	}
	return true
}
