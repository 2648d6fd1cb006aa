package decode

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

var errOpenArray = errors.New("the array is not closed: the file may be cut short")

// jsonText reads objects that follow one another, on one line or on many,
// inside an array or not.
type jsonText struct {
	in      *window
	opts    *Options
	decoder jx.Decoder
	compact []byte // the last line that had spaces, without them

	inArray bool
	// sawObject is set by an object outside any array. From then on an array
	// is a bad line, not a container of records.
	sawObject bool
	// indent is how far the current value's line is indented.
	indent int
	// startsLine is whether the current value is the first thing on its line.
	startsLine bool
	// resume, if set, moves past a value that was refused. It is put off until
	// the next call so that the refusal does not wait for the value's end.
	resume func() error
}

func (j *jsonText) next() (Record, error) {
	if resume := j.resume; resume != nil {
		j.resume = nil
		if err := resume(); err != nil {
			return Record{}, err
		}
	}
	if !j.seekValue() {
		if j.inArray && j.in.atEOF() {
			j.inArray = false
			return Record{}, &LineError{Line: j.in.line, Err: errOpenArray}
		}
		return Record{}, j.in.err
	}
	line := j.in.line
	if data, wide := j.vouchedLine(); data != nil {
		if wide {
			if err := j.opts.checkText(data); err != nil {
				return Record{}, &LineError{Line: line, Err: err}
			}
		}
		return Record{Line: line, Data: data, Vouched: true}, nil
	}
	if j.tombstone() {
		return Record{Line: line, Data: []byte(Tombstone)}, nil
	}
	data, err := j.object()
	switch {
	case err == nil:
		return Record{Line: line, Data: data}, nil
	case errors.Is(err, errUnclosed) && j.in.failed():
		return Record{}, j.in.err
	}
	return Record{}, &LineError{Line: line, Err: err}
}

// seekValue consumes what stands between values, and reports whether one follows.
func (j *jsonText) seekValue() bool {
	j.startsLine = false
	for len(j.in.data) > 0 || j.in.more() {
		n := 1
		switch c := j.in.data[0]; {
		case lineEnds[c]:
			j.startsLine, j.indent = true, 0
		case blanks[c]:
			if j.startsLine {
				j.indent++
			}
		case c == ',' && (j.inArray || !j.startsLine), c == endOfFileMark:
		case c == '[' && !j.inArray && !j.sawObject, c == ']' && j.inArray:
			j.inArray, j.startsLine = c == '[', false
		case c == bom[0] && j.in.startsWith(bom):
			n = len(bom) // files were concatenated
		default:
			return true
		}
		j.in.advance(n)
	}
	return false
}

// tombstone consumes the null that the window starts with, if one is allowed and stands alone.
func (j *jsonText) tombstone() bool {
	if !j.opts.Tombstones || j.in.data[0] != 'n' || !j.in.startsWith(Tombstone) {
		return false
	}
	if c, _ := j.in.peek(len(Tombstone), blanks); !lineEnds[c] && c != ',' && (c != ']' || !j.inArray) {
		return false
	}
	j.in.advance(len(Tombstone))
	return true
}

// object consumes the value that the window starts with, or arranges to resume after it.
func (j *jsonText) object() ([]byte, error) {
	if !j.inArray && j.in.data[0] != '{' {
		j.resume = j.skipLines
		return nil, notObject(j.in.excerpt(0))
	}
	var f framer
	n, err := j.frame(&f)
	if err == nil && !j.inArray {
		err = j.checkAfter(n)
	}
	if err != nil {
		j.resume = j.resumeAfter(err)
		return nil, err
	}

	raw := j.in.data[:n]
	j.in.advance(n)
	if raw[0] != '{' {
		return nil, notObject(raw)
	}
	j.decoder.ResetBytes(raw)
	if j.decoder.Validate() != nil {
		return nil, syntaxError(raw)
	}
	j.sawObject = j.sawObject || !j.inArray
	if f.spaced {
		raw = appendCompact(raw[:0], raw)
	}
	return raw, j.opts.checkText(raw)
}

// frame reads until the window holds the whole value, and returns its length.
func (j *jsonText) frame(f *framer) (int, error) {
	for total := 0; ; {
		n, done, err := f.scan(j.in.data[total:])
		total += n
		switch {
		case total > MaxRecord:
			return 0, errTooLong
		case done, err != nil:
			return total, err
		case !j.in.more():
			return 0, errUnclosed
		}
	}
}

// checkAfter makes sure that an object of n bytes is not just the start of a bad
// line. A comma may follow it, as in lines cut from an array.
func (j *jsonText) checkAfter(n int) error {
	c, i := j.in.peek(n, blanks)
	if c == ',' {
		c, i = j.in.peek(i+1, blanks)
	}
	if !lineEnds[c] && c != '{' && c != endOfFileMark {
		return fmt.Errorf("invalid JSON: %s follows the object", quote(j.in.excerpt(i)))
	}
	return nil
}

func notObject(text []byte) error {
	return fmt.Errorf("not a JSON object: %s", quote(firstLine(text)))
}

// syntaxError describes what is wrong with invalid JSON. It uses the standard library's decoder,
// which is slower but explains better.
func syntaxError(raw []byte) error {
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, new(json.RawMessage)))
	if !ok {
		return errors.New("invalid JSON")
	}
	return fmt.Errorf("invalid JSON at %s: %w", quote(firstLine(raw[bad.Offset-1:])), bad)
}
