package expr

import "slices"

// form is the kind of a node.
type form uint8

const (
	formLiteral  form = iota // value
	formName                 // path
	formField                // field(name)
	formElement              // #
	formPath                 // args[0].path
	formIndex                // args[0][args[1]]
	formList                 // [args]
	formObject               // {path[i]: args[i]}
	formOperator             // name, of args
	formCall                 // name(args)
	formBody                 // args[0], which a loop evaluates for each element
)

// node is a part of an expression. Unlike the parser's tree, a tree of nodes has only the
// constructs that have a meaning here, and only one form of each.
type node struct {
	form    form
	at      int // the offset of its own token
	name    string
	path    []string
	value   Value
	args    []*node
	builtin *builtin // of an operator or a call
}

// start returns the offset of the node's first token.
func (n *node) start() int {
	if len(n.args) > 0 {
		return min(n.at, n.args[0].start())
	}
	return n.at
}

// title names an operator or a function in a message.
func (n *node) title() string {
	if n.form == formCall {
		return n.name + "()"
	}
	return "`" + n.name + "`"
}

func (n *node) isLoop() bool { return len(n.args) == 2 && n.args[1].form == formBody }

// isPlace reports whether n is a name, or a fixed place inside one.
func (n *node) isPlace() bool {
	inside := n.form == formPath || n.form == formIndex && n.args[1].form == formLiteral
	return n.form == formName || n.form == formField || inside && n.args[0].isPlace()
}

// isTest reports whether n compares two values.
func (n *node) isTest() bool {
	return n.form == formOperator && n.builtin.gives == booleans && !n.isLogic()
}

func (n *node) isLogic() bool {
	return n.form == formOperator && slices.Contains([]string{"and", "or", "not"}, n.name)
}

// find returns the first node in n that is wanted, or nil.
func (n *node) find(wanted func(*node) bool) *node {
	if wanted(n) {
		return n
	}
	for _, arg := range n.args {
		if found := arg.find(wanted); found != nil {
			return found
		}
	}
	return nil
}
