package decode

import (
	"bytes"
	"fmt"
	"strings"
)

// sniffDeclared detects a table that has no header row, because its column names are in
// Options.Columns or in a #fields comment. It consumes nothing.
func sniffDeclared(w *window, opts Options) (head header, found bool, err error) {
	head = header{names: opts.Columns, origin: fromSetting, commented: true}
	separators := "\t;|, "
	for range maxPreamble {
		c, start := w.peek(head.offset, lineEnds)
		if c != '#' && head.names == nil || c == '{' || c == '\n' || opensJSON.Match(w.data[start:min(len(w.data), start+probeSize)]) {
			break
		}
		_, end := w.peek(start, withinLine)
		line := w.data[start:end]
		switch fields, sep := fieldsLine.FindSubmatch(line), sepLine.FindSubmatch(line); {
		case fields != nil && opts.Columns == nil:
			head.names, head.origin, head.heading = splitNames(fields[1]), fromComment, bytes.Clone(line)
		case sep != nil:
			separators = string(sep[1])
		case c == '#' && (opts.Columns == nil || isComment(line, len(head.names), newSplitters(strings.TrimSuffix(separators, " "), opts)...)):
		case len(bytes.Trim(line, separators)) > 0:
			return head.over(w.data[start:], w.atEOF(), separators, opts)
		}
		head.offset = end
	}
	// A log may end before its first row.
	_, end := w.peek(head.offset, lineEnds)
	head.separator = '\t'
	return head, head.names != nil && end == len(w.data) && w.atEOF(), nil
}

func splitNames(text []byte) (names []string) {
	separators := " "
	if bytes.ContainsAny(bytes.TrimSpace(text), "\t,;|") {
		separators = "\t,;|"
	}
	for _, name := range bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		names = append(names, nameOf(cell{text: name}))
	}
	return names
}

// over completes h, whose names were declared, by finding the separator in the rows that have
// arrived. It reports false if the table should be read by its own header row instead.
func (h header) over(rows []byte, final bool, separators string, opts Options) (_ header, found bool, err error) {
	declared := newVocabulary(Options{Fields: h.names, Required: opts.Required})
	if own := likeliest(rows, true, newSplitters(separators, opts), declared); own.complete && 2*own.matched >= len(h.names) {
		return header{}, false, nil
	}
	most, rival := 0, byte(0)
	for _, separator := range []byte(separators) {
		switch n := rowsOfWidth(rows, final, len(h.names), newSplitter(separator, opts)); {
		case n > most && (separator != ' ' || most == 0):
			h.separator, most, rival = separator, n, 0
		case n == most && n > 0 && separator != ' ' && string(separator) != opts.Decimal:
			rival = separator
		}
	}
	switch {
	case most == 0 && h.origin == fromComment:
		return header{}, false, nil
	case most == 0:
		first := likeliest(rows, true, newSplitters(strings.TrimSuffix(separators, " "), opts), vocabulary{})
		return h, false, fmt.Errorf("`columns` has %d names, but the first row, %s, has %d cells: list every column, in order%s",
			len(h.names), quote(firstLine(rows)), len(first.names), escapeAdvice(firstLine(rows), opts.Backslash))
	case rival != 0 && h.separator != '\t' && len(h.names) > 1:
		return h, false, fmt.Errorf("the rows have %d cells both between %q and between %q: start the file with a line such as sep=%c or, if the comma is a decimal mark, set `decimal: \",\"`",
			len(h.names), h.separator, rival, h.separator)
	}
	return h, true, nil
}

// rowsOfWidth counts how many of the first rows in data have width cells, ignoring empty cells
// beyond that width.
func rowsOfWidth(data []byte, final bool, width int, s *splitter) (rows int) {
	for range maxPreamble {
		if data = bytes.TrimLeft(data, "\r\n"); len(data) == 0 {
			break
		}
		n, err := s.split(data, final)
		if err != nil {
			n = len(firstLine(data))
		} else if len(s.cells) >= width && filled(s.cells[width:]) == 0 {
			rows++
		}
		data = data[n:]
	}
	return rows
}
