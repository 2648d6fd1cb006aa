package decode

import "bytes"

// quoting is how the quotes inside a cell's text are written.
type quoting uint8

const (
	unquoted    quoting = iota
	doubled             // as ""
	backslashed         // as \" or "", and a backslash as \\
)

// closingQuote returns the offset of the quote that ends a cell whose text
// starts at start, or -1.
func (q quoting) closingQuote(data []byte, start int) int {
	for i := start; ; {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		switch i += n; {
		case q == backslashed && endsInEscape(data[start:i]):
			i++
		case i+1 < len(data) && data[i+1] == '"':
			i += 2
		default:
			return i
		}
	}
}

func endsInEscape(text []byte) bool { return (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1 }

// quoteCounter counts the quotes that no backslash escapes, in text that comes in pieces.
type quoteCounter struct {
	quoting quoting
	quotes  int
	escaped bool
}

func (c *quoteCounter) add(piece []byte) {
	for _, b := range piece {
		if b == '"' && !c.escaped {
			c.quotes++
		}
		c.escaped = b == '\\' && c.quoting == backslashed && !c.escaped
	}
}

// escapeAdvice returns advice to add to the error about a row, if changing the setting `escape`
// might make the row readable.
func escapeAdvice(row []byte, backslash bool) string {
	switch {
	case !bytes.Contains(row, []byte(`\"`)):
		return ""
	case backslash:
		return "; if \\\" is a backslash at a cell's end, remove the source's `escape`"
	}
	return "; if \\\" stands for a quote, set `escape: backslash` on the source"
}
