package decode

import (
	"bytes"
	"fmt"
	"regexp"
)

// fieldsLine is the comment in which Zeek's and W3C's logs name their columns.
var fieldsLine = regexp.MustCompile(`^(?i)# ?fields(?:\t|:)(.*)`)

// isComment reports whether a line that starts with # is a comment, and not a row such as
// #1001,Ann. A comment starts with "# ", or does not have a row's width under any of the splitters.
func isComment(line []byte, width int, splitters ...*splitter) bool {
	for _, s := range splitters {
		if !bytes.HasPrefix(line, []byte("# ")) && rowsOfWidth(line, true, width, s) > 0 {
			return false
		}
	}
	return true
}

// skipComment consumes the line that the window starts with, if it is a comment.
func (t *table) skipComment() (skipped bool, err error) {
	if !t.commented || t.in.data[0] != '#' {
		return false, nil
	}
	_, end := t.in.peek(0, withinLine)
	line, isLog := t.in.data[:end], t.encoder.origin == fromComment
	if isLog && fieldsLine.Match(line) && !bytes.Equal(line, t.heading) {
		return false, fmt.Errorf("the rest of the file is not read: line %d names other columns than before: split the file there", t.in.line)
	}
	if skipped = isLog || isComment(line, t.encoder.least, t.splitter); skipped {
		t.in.skipLine(func([]byte) {})
	}
	return skipped, nil
}
