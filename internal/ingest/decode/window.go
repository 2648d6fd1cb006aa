package decode

import (
	"bytes"
	"errors"
	"io"
)

const (
	minWindow = 128 << 10
	// maxWindow leaves room to see what follows a record of the greatest length.
	maxWindow = MaxRecord + minWindow
)

// A window is the part of a stream that has arrived and is not yet consumed. Unlike a bufio.Reader,
// a window grows to hold a whole record, so that a parser can back out of a broken record. It also
// counts lines, whether they end in CR, LF or both.
type window struct {
	// data is valid until more is read.
	data []byte
	// line is the line that data starts on.
	line int
	// err is why nothing will follow data: io.EOF, or a failure.
	err error

	src     io.Reader
	buf     []byte
	afterCR bool
}

func newWindow(src io.Reader) *window {
	buf := make([]byte, minWindow)
	return &window{data: buf[:0], line: 1, src: src, buf: buf}
}

// Read hands the rest of the stream to a decoder.
func (w *window) Read(p []byte) (int, error) {
	if len(w.data) == 0 && !w.more() {
		return 0, w.err
	}
	n := copy(p, w.data)
	w.data = w.data[n:]
	return n, nil
}

// more waits for at least one more byte. It reports false when the stream has
// ended or the window is full.
func (w *window) more() bool {
	have := len(w.data)
	if w.err != nil || have == maxWindow {
		return false
	}
	if have == 0 || have == cap(w.data) {
		if have > len(w.buf)/2 && len(w.buf) < maxWindow {
			w.buf = make([]byte, min(4*len(w.buf), maxWindow))
		}
		w.data = w.buf[:copy(w.buf, w.data)]
	}
	n := 0
	for n == 0 && w.err == nil {
		n, w.err = w.src.Read(w.data[have:cap(w.data)])
	}
	w.data = w.data[:have+n]
	return n > 0
}

// moreLines is like more, but reads on to the end of a line. It is for a parser that starts over on
// each try, and would gain nothing from trying before then.
func (w *window) moreLines() bool {
	start := len(w.data)
	for seen := start; w.more(); seen = len(w.data) {
		if lineEnd(w.data[seen:]) >= 0 {
			break
		}
	}
	return len(w.data) > start
}

// atEOF reports whether the stream ended normally after data. A line that a read error cut short
// must not be taken for the file's last line.
func (w *window) atEOF() bool { return w.err != nil && errors.Is(w.err, io.EOF) }

// failed reports whether the stream broke off after data.
func (w *window) failed() bool { return w.err != nil && !w.atEOF() }

// peek returns the first byte from offset i on that is not in skip, and its
// offset. The byte is a line feed if there is none.
func (w *window) peek(i int, skip *byteSet) (byte, int) {
	for ; i < len(w.data) || w.more(); i++ {
		if c := w.data[i]; !skip[c] {
			return c, i
		}
	}
	return '\n', i
}

// startsWith reports whether the window starts with prefix. It waits for more input only while the
// bytes so far match.
func (w *window) startsWith(prefix string) bool {
	for i := range len(prefix) {
		if i == len(w.data) && !w.more() || w.data[i] != prefix[i] {
			return false
		}
	}
	return true
}

// excerpt returns enough of the line from offset i on to quote in a message.
func (w *window) excerpt(i int) []byte {
	for len(w.data)-i < maxExcerpt && lineEnd(w.data[i:]) < 0 {
		if !w.more() {
			break
		}
	}
	return firstLine(w.data[i:min(len(w.data), i+maxExcerpt)])
}

// advance consumes n bytes.
func (w *window) advance(n int) {
	gone := w.data[:n]
	w.data = w.data[n:]
	if n > 1 && !w.afterCR && bytes.IndexByte(gone, '\r') < 0 {
		w.line += bytes.Count(gone, []byte{'\n'})
		return
	}
	for _, c := range gone {
		if c == '\r' || c == '\n' && !w.afterCR {
			w.line++
		}
		w.afterCR = c == '\r'
	}
}

// advanceInLine is a faster advance, for when n is not zero and the n bytes include no line end.
func (w *window) advanceInLine(n int) { w.data, w.afterCR = w.data[n:], false }

// skipLine consumes a line of any length, short of its end, and shows each
// piece to visit.
func (w *window) skipLine(visit func(piece []byte)) {
	for len(w.data) > 0 || w.more() {
		n := lineEnd(w.data)
		if n >= 0 {
			visit(w.data[:n])
			w.advance(n)
			return
		}
		visit(w.data)
		w.advance(len(w.data))
	}
}

func lineEnd(b []byte) int { return bytes.IndexAny(b, "\r\n") }

// firstLine returns b up to its first line end, if it has one.
func firstLine(b []byte) []byte {
	if n := lineEnd(b); n >= 0 {
		return b[:n]
	}
	return b
}

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

func (s byteSet) others() *byteSet {
	for i := range s {
		s[i] = !s[i]
	}
	return &s
}

var (
	blanks     = setOf(" \t")
	lineEnds   = setOf("\r\n")
	whitespace = setOf(" \t\r\n")
	withinLine = lineEnds.others()
)
