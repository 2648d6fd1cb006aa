package joinfile

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file catches the cases in which YAML would change the meaning of an expression before the
// expression is parsed.

// maxComputed is how many entries one compute may have.
const maxComputed = 256

const useBlock = "write >- after the colon, and the expression indented on the next line"

var (
	literals = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|'(\\\\.|[^'\\\\])*'|`[^`]*`")
	// wording matches a value that was more likely meant as text than as an expression.
	wording = regexp.MustCompile("^([\\pL\\pN_ ]*|[^\\s()\\['\"`=<>!]*)$")
)

func computed(to *[]spec.Computed) setter {
	return setter{shape{Type: []string{"object"}, Entries: &shape{Type: plainOrNull}}, func(v value) *spec.Error {
		if v.Kind != yaml.MappingNode {
			return v.wrong(`must hold names with their expressions, such as "total: price * quantity" indented on the next line`)
		}
		return v.eachEntry(func(name string, v value) *spec.Error {
			switch {
			case len(*to) == maxComputed:
				return v.wrong(fmt.Sprintf("is one computed field too many: the limit is %d", maxComputed))
			case name == "" || name[0] == '$':
				return v.wrong("needs a name that does not start with $")
			case v.Kind == yaml.ScalarNode && isQuoted(v.Node) && wording.MatchString(v.Value):
				text := spec.Shorten(v.Value)
				return v.misread(fmt.Sprintf(`is in quotes, which YAML takes away: for the text write '"%s"', and for a field or an expression leave them out`, text))
			}
			*to = append(*to, spec.Computed{Name: name})
			return expression(&(*to)[len(*to)-1].Expression, v)
		})
	}}
}

func condition(to *string) setter {
	return setter{shape{Type: plain}, func(v value) *spec.Error { return expression(to, v) }}
}

func expression(to *string, v value) *spec.Error {
	written := v.lines.from(v.Node)
	switch {
	case strings.HasPrefix(written, "!"):
		return v.misread(fmt.Sprintf("starts with !, which YAML takes for a tag: write not %s", spec.Shorten(strings.TrimLeft(written, "! "))))
	case v.Kind != yaml.ScalarNode && v.Style&yaml.FlowStyle == 0:
		return v.misread("takes one expression: join conditions with and, and for one that holds \": \", " + useBlock)
	case v.Kind != yaml.ScalarNode:
		return v.misread("starts with a bracket, which YAML takes for its own: " + useBlock)
	case strings.TrimSpace(v.Value) == "":
		return v.wrong("needs an expression")
	case v.Style != 0 || !unfinished(v.Value):
	case v.inFlow:
		return v.misread(fmt.Sprintf("is cut short at the comma after %s, because it stands between { and }: give it a line of its own", spec.Shorten(v.Value)))
	case v.LineComment != "" || strings.Contains(written, " #"):
		return v.misread(`is cut short at " #", which starts a comment in YAML: ` + useBlock)
	}
	*to, v.lines.expressions[v.path] = strings.TrimRight(v.Value, " \n"), v.Node
	return nil
}

// unfinished reports whether an expression ends inside quotes or brackets.
func unfinished(text string) bool {
	text = literals.ReplaceAllString(text, "")
	opened := func(open, shut string) bool { return strings.Count(text, open) > strings.Count(text, shut) }
	return strings.ContainsAny(text, "\"'`") || opened("(", ")") || opened("[", "]")
}

func (v value) misread(problem string) *spec.Error {
	bad := v.wrong(problem)
	bad.Column = v.Column
	return bad
}

var entry = regexp.MustCompile(`^(\s*)([^\s:#{][^:#{]*):(\s+|$)(.*)`)

// cutExpression explains a YAML syntax error at or after the line from, if the cause is an
// expression or a subject that YAML cannot read as it is written.
func (l *layout) cutExpression(from int) *spec.Error {
	var under []string // the entries that a line is in, each after its indent
	for i, text := range l.text {
		parts := entry.FindStringSubmatch(strings.TrimRight(text, "\r"))
		if parts == nil {
			continue
		}
		indent, name, written := parts[1], parts[2], parts[4]
		for len(under) > 0 && strings.HasPrefix(under[len(under)-1], indent) {
			under = under[:len(under)-1]
		}
		inCompute := len(under) > 0 && strings.TrimSpace(under[len(under)-1]) == "compute"
		under = append(under, indent+name)
		if i+1 < from || yaml.Unmarshal([]byte("x: "+written), new(yaml.Node)) == nil {
			continue
		}
		bad := &spec.Error{Line: i + 1, Column: len([]rune(text[:len(indent+name+":"+parts[3])])) + 1}
		switch isExpression := inCompute || name == "where" || name == "delete_when"; {
		case isExpression && strings.Contains(written, ": "):
			bad.Problem = fmt.Sprintf(`YAML cuts the expression of %s at ": ": %s`, spec.Shorten(name), useBlock)
		case isExpression:
			bad.Problem = fmt.Sprintf("YAML takes the %.1s that starts the expression of %s for its own: %s", written, spec.Shorten(name), useBlock)
		case strings.HasPrefix(written, "{") && strings.HasSuffix(written, "}") && inBraces.MatchString(name+": "+written):
			bad.Problem = "YAML cannot take an expression or a subject with brackets between { and }: give each setting a line of its own"
		default:
			return nil
		}
		return bad
	}
	return nil
}

var inBraces = regexp.MustCompile(`\b(where|compute|delete_when): |\bsubject: [^,]*\{`)
