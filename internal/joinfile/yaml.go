package joinfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"

	"github.com/jetjoin/jetjoin/internal/parse/text"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// parse returns the one document in a file.
func (l *layout) parse(file []byte) (*yaml.Node, *spec.Error) {
	if len(file) > MaxSize {
		return nil, spec.Mistake("", "the file is over 1 MiB, the limit for a join file: is it a data file?")
	}
	file, err := io.ReadAll(text.NewReader(bytes.NewReader(file), encoding.Nop))
	if err != nil {
		return nil, spec.Mistake("", "the file is not text: "+err.Error())
	}
	l.text = strings.Split(string(file), "\n")
	if i := slices.IndexFunc(l.text, func(line string) bool { return !utf8.ValidString(line) || strings.Contains(line, "\x00") }); i >= 0 {
		return nil, &spec.Error{Line: i + 1, Problem: "this is not UTF-8: save the join file as UTF-8"}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, spec.Mistake("", "the file is empty: it needs a name and sources")
	} else if err != nil {
		return nil, l.syntaxMistake(err)
	}
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return nil, l.syntaxMistake(err)
	} else if err == nil && second.Content[0].Tag != "!!null" {
		return nil, &spec.Error{Line: second.Line, Problem: "a second document starts here: give each join its own file"}
	}
	return first.Content[0], nil
}

// noBreakSpace finds one in the indent, or after the first colon.
var noBreakSpace = regexp.MustCompile(`^(?: *|[^#:]*:)\x{A0}`)

var yamlProblem = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func (l *layout) syntaxMistake(err error) *spec.Error {
	parts := yamlProblem.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the parser names no line for the first
	if bad := l.cutExpression(max(line, 1)); bad != nil {
		return bad
	}
	// The parser takes it for a part of a name, and fails only on a later line.
	if i := slices.IndexFunc(l.text, noBreakSpace.MatchString); i >= 0 {
		return &spec.Error{Line: i + 1, Problem: "not valid YAML: this line has a no-break space (U+00A0), as text copied from a web page may: type a plain space in its place"}
	}
	return &spec.Error{Line: max(line, 1), Problem: "not valid YAML: " + parts[2] +
		`: indent with spaces, close every bracket, and quote values that hold ": " or start with a symbol`}
}

// value is what the file gives for one setting.
type value struct {
	*yaml.Node
	path  string
	lines *layout
	// inFlow says that it stands between braces or brackets.
	inFlow bool
}

func (v value) wrong(problem string) *spec.Error {
	subject := v.path
	if subject == "" {
		subject = "the file"
	}
	return &spec.Error{Line: v.Line, Problem: subject + " " + problem}
}

func (v value) child(name string, node *yaml.Node, line int) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	path := strings.TrimPrefix(v.path+"."+name, ".")
	v.lines.settings[path] = line
	return value{node, path, v.lines, v.Style&yaml.FlowStyle != 0}
}

// eachEntry visits the entries of a mapping in the file's order.
func (v value) eachEntry(visit func(name string, v value) *spec.Error) *spec.Error {
	if v.Tag == "!!null" {
		return nil
	}
	if v.Kind != yaml.MappingNode {
		return v.wrong("must hold entries of the form name: value")
	}
	seen := map[string]int{}
	for entry := range slices.Chunk(v.Content, 2) {
		name, line := entry[0].Value, entry[0].Line
		if first, twice := seen[name]; twice {
			return &spec.Error{Line: line, Problem: fmt.Sprintf("%q is already set on line %d: keep one", name, first)}
		}
		seen[name] = line
		if bad := visit(name, v.child(name, entry[1], line)); bad != nil {
			return bad
		}
	}
	return nil
}
