package joinfile

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// layout records where each setting stands in a file, by the setting's dotted path.
type layout struct {
	text        []string // by line
	settings    map[string]int
	expressions map[string]*yaml.Node
	// built says that there is no file: see [Check].
	built bool
}

func newLayout() *layout {
	return &layout{settings: map[string]int{}, expressions: map[string]*yaml.Node{}}
}

func (l *layout) has(path string) bool { return l.settings[path] > 0 }

// locate sets the line of a mistake to the line of its setting or, if the file lacks that setting,
// of the nearest enclosing setting. A mistake in an expression gets a column too.
func (l *layout) locate(bad *spec.Error) {
	path, offset := spec.PlaceOf(bad)
	if node := l.expressions[path]; node != nil {
		bad.Line, bad.Column = l.position(node, offset)
		return
	}
	for !l.has(path) && strings.Contains(path, ".") {
		path = path[:strings.LastIndex(path, ".")]
	}
	bad.Line = max(l.settings[path], 1)
}

// position finds a byte of a scalar's value in the file. YAML folds spaces and takes
// out quotes and escapes, but leaves the other characters in their order.
func (l *layout) position(node *yaml.Node, offset int) (line, column int) {
	offset = min(offset, len(node.Value))
	before := []rune(strings.Join(strings.Fields(node.Value[:offset]), ""))
	line, skip := node.Line, node.Column-1
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		line, skip = line+1, 0
	} else if isQuoted(node) {
		skip++
	}
	for ; line <= len(l.text); line, skip = line+1, 0 {
		for i, c := range []rune(l.text[line-1]) {
			switch {
			case i < skip || unicode.IsSpace(c):
			case len(before) == 0:
				return line, i + 1
			case c == before[0]:
				if before = before[1:]; len(before) == 0 && strings.TrimSpace(node.Value[offset:]) == "" {
					return line, i + 2
				}
			}
		}
	}
	return node.Line, node.Column
}

// from returns the rest of the line on which a node starts.
func (l *layout) from(node *yaml.Node) string {
	if node.Line > len(l.text) { // YAML knows more line breaks than \n
		return ""
	}
	line := []rune(l.text[node.Line-1])
	return strings.TrimSpace(string(line[min(node.Column-1, len(line)):]))
}

func isQuoted(node *yaml.Node) bool {
	return node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}
