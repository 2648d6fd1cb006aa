package decode

import (
	"bytes"
	"errors"
	"fmt"
)

// resumeAfter chooses how to skip a value whose end the framer could not find. Skipping must never
// stop inside the value, where a nested object would be taken for a record.
func (j *jsonText) resumeAfter(cause error) func() error {
	switch {
	case !j.inArray:
		return j.skipLines
	case errors.Is(cause, errTooLong):
		return j.skipElement
	case j.startsLine:
		return j.skipLines
	}
	line := j.in.line
	return func() error { return lostArray(line) }
}

// skipElement consumes an element of an array, however long, by matching its brackets.
func (j *jsonText) skipElement() error {
	var f framer
	line := j.in.line
	for len(j.in.data) > 0 || j.in.more() {
		n, done, err := f.scan(j.in.data)
		if err != nil {
			return lostArray(line)
		}
		j.in.advance(n)
		if done {
			break
		}
	}
	return nil
}

// skipLines consumes a value whose brackets cannot be trusted, going by its layout instead. It
// consumes the value's first line and, if that line opens a pretty-printed block, the whole block.
func (j *jsonText) skipLines() error {
	var last byte
	skipLine := func() {
		j.in.skipLine(func(piece []byte) {
			if piece = bytes.TrimRight(piece, " \t"); len(piece) > 0 {
				last = piece[len(piece)-1]
			}
		})
	}
	skipLine()
	if last != '{' && last != '[' {
		return nil
	}
	for {
		_, start := j.in.peek(0, lineEnds)
		c, i := j.in.peek(start, blanks)
		indent := i - start
		inBlock := lineEnds[c] || indent > j.indent || c == '"'
		closes := !inBlock && indent == j.indent && (c == '}' || c == ']')
		if i == len(j.in.data) || !inBlock && !closes {
			return nil
		}
		j.in.advance(i)
		if closes {
			j.in.advance(1)
			return nil
		}
		skipLine()
	}
}

func lostArray(line int) error {
	return fmt.Errorf("the rest of the array is not read: the broken element on line %d has no clear end", line)
}
