package decode

import (
	"errors"
	"fmt"
)

// endOfFileMark is the Ctrl-Z with which DOS programs end a text file.
const endOfFileMark = '\x1A'

// maxCells limits the cells of a row, so that a line of nothing but separators cannot take many
// times its own size in memory.
const maxCells = 1 << 16

var (
	errTooWide    = fmt.Errorf("the row has more than the limit of %d cells", maxCells)
	errIncomplete = errors.New("the row has not arrived whole")
	errOpenQuote  = errors.New("a cell's opening quote is never closed")
	errAfterQuote = errors.New(`a quoted cell does not end at its closing quote: write a quote inside a cell as ""`)
)

// A cell is a slice of its row, without the padding or the quotes around it.
type cell struct {
	text    []byte
	quoting quoting
}

// A splitter cuts rows into cells. Unlike encoding/csv it allocates nothing,
// takes a lone CR for a line end and lets its caller back out of a bad row.
type splitter struct {
	separator byte
	quoting   quoting
	stops     *byteSet // what ends an unquoted cell
	padding   *byteSet
	cells     []cell
}

func newSplitter(separator byte, opts Options) *splitter {
	padding := setOf(" \t" + string(endOfFileMark))
	padding[separator] = false
	s := &splitter{separator: separator, quoting: doubled, stops: setOf("\r\n" + string(separator)), padding: padding}
	if opts.Backslash {
		s.quoting = backslashed
	}
	return s
}

func newSplitters(separators string, opts Options) (splitters []*splitter) {
	for _, separator := range []byte(separators) {
		splitters = append(splitters, newSplitter(separator, opts))
	}
	return splitters
}

// split sets cells from the row that data starts with, and returns the row's
// length without its line end. Unless final, more data may follow.
func (s *splitter) split(data []byte, final bool) (int, error) {
	s.cells = s.cells[:0]
	for i := 0; len(s.cells) < maxCells; i++ {
		i = s.skipPadding(data, i)
		var c cell
		var err error
		if i < len(data) && data[i] == '"' {
			c, i, err = s.quoted(data, i, final)
		} else {
			c, i = s.plain(data, i)
		}
		switch {
		case err != nil:
			return 0, err
		case i == len(data) && !final:
			return 0, errIncomplete
		}
		s.cells = append(s.cells, c)
		if i == len(data) || data[i] != s.separator {
			return i, nil
		}
	}
	return 0, errTooWide
}

func (s *splitter) skipPadding(data []byte, i int) int {
	for i < len(data) && s.padding[data[i]] {
		i++
	}
	return i
}

func (s *splitter) plain(data []byte, start int) (cell, int) {
	stop := start
	for stop < len(data) && !s.stops[data[stop]] {
		stop++
	}
	end := stop
	for end > start && s.padding[data[end-1]] {
		end--
	}
	return cell{text: data[start:end]}, stop
}

func (s *splitter) quoted(data []byte, start int, final bool) (cell, int, error) {
	end := s.quoting.closingQuote(data, start+1)
	if end < 0 && !final {
		return cell{}, 0, errIncomplete
	}
	if end < 0 {
		return cell{}, 0, errOpenQuote
	}
	stop := s.skipPadding(data, end+1)
	if stop == len(data) || s.stops[data[stop]] {
		return cell{text: data[start+1 : end], quoting: s.quoting}, stop, nil
	}
	// Much TSV is written with no quoting at all, so a cell such as "Big" Jim is plain text.
	if c, stop := s.plain(data, start); s.separator == '\t' && stop > end {
		return c, stop, nil
	}
	return cell{}, 0, errAfterQuote
}

// filled returns the number of cells that are not empty.
func filled(cells []cell) int {
	n := 0
	for _, c := range cells {
		if len(c.text) > 0 {
			n++
		}
	}
	return n
}
