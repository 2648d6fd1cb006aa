package decode

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxPreamble is how many lines are searched for a header or a JSON object.
const maxPreamble = 100

var (
	// opensJSON matches the start of a file that is JSON and cannot be a table.
	opensJSON = regexp.MustCompile(`^\s*(\{|\[[ \t]*[{\r\n])`)
	// sepLine matches the line, such as sep=; that tells Excel the separator. If Excel saves the
	// file again, the line gains empty cells.
	sepLine = regexp.MustCompile(`^(?i)"?sep=([\t -!#-~])"?[,;\t]*$`)
)

// A header is a row that may name a table's columns.
type header struct {
	offset, size int // in the window
	separator    byte
	names        []string
	named        int  // names that are not empty
	matched      int  // names that the join file uses
	complete     bool // every required field is there
	exact        bool // complete, with names that differ at most in letter case and spacing

	origin    origin
	heading   []byte // the line that has the names, if any
	commented bool   // lines that start with # may be comments
}

// origin is where a table's names are from.
type origin uint8

const (
	fromRow origin = iota
	fromComment
	fromSetting
)

// beats reports whether h is more like the source's header than other is.
func (h header) beats(other header) bool {
	switch {
	case h.exact != other.exact:
		return h.exact
	case h.complete != other.complete:
		return h.complete
	case h.matched != other.matched:
		return h.matched > other.matched
	}
	return h.named > other.named
}

// A survey is what the first lines of a file show about its format.
type survey struct {
	rows []header // each line that is not empty, under its likeliest separator
	json bool     // a line after those opens a JSON object
	full bool     // maxPreamble lines were seen
	// tooWide says that a line before any that has the join file's names has more than maxCells cells.
	tooWide bool
}

// sniff tells a table from JSON and finds its header. It consumes nothing, and
// waits for no more input than the first record needs anyway.
func sniff(name string, w *window, opts Options) (head header, isTable bool, err error) {
	ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	namedTable := ext == ".csv" || ext == ".tsv"
	namedJSON := ext == ".json" || ext == ".jsonl" || ext == ".ndjson"
	known := newVocabulary(opts)

	for last := false; !opensJSON.Match(w.data[:min(len(w.data), minWindow)]); last = !w.moreLines() {
		s := surveyLines(w.data, last && w.atEOF(), known, opts)
		head, followed := s.header()
		recognized := head.complete && head.matched > 0 && (head.exact || !s.json)
		switch {
		case s.tooWide && !namedJSON:
			return header{}, false, fmt.Errorf("the file has more than the limit of %d columns: leave out those that the join does not need", maxCells)
		case recognized && (followed || s.full || last):
			return head, true, nil
		case s.json && !recognized && !namedTable:
			return header{}, false, nil
		case len(known.fields) == 0 && followed && !namedJSON:
			return head, true, nil
		case last && w.failed():
			return header{}, false, w.err
		case last || s.full:
			// A file that looks like neither format is read as JSON, whose reader can refuse each
			// line separately.
			bracketed := bytes.HasPrefix(bytes.TrimSpace(w.data), []byte("["))
			return head, len(s.rows) > 0 && (namedTable || !namedJSON && !bracketed), nil
		}
	}
	return header{}, false, nil
}

func surveyLines(data []byte, final bool, known vocabulary, opts Options) survey {
	var s survey
	splitters := newSplitters(",;\t|", opts)
	for offset := 0; !s.full; s.full = len(s.rows) == maxPreamble {
		rest := bytes.TrimLeft(data[offset:], "\r\n")
		line := firstLine(rest)
		if len(rest) == 0 || len(line) == len(rest) && !final {
			break
		}
		offset = len(data) - len(rest)
		s.json = s.json || opensJSON.Match(rest[:min(len(rest), probeSize)])

		row := header{size: len(line)}
		if m := sepLine.FindSubmatch(line); m != nil {
			splitters = newSplitters(string(m[1]), opts)
		} else if !s.json && !slices.ContainsFunc(s.rows, func(h header) bool { return h.matched > 0 }) && isTooWide(rest, final, splitters) {
			s.tooWide = true
			break
		} else if row = likeliest(rest, final, splitters, known); row.named > 0 {
			row.offset = offset
			s.rows = append(s.rows, row)
		}
		offset += max(row.size, len(line))
	}
	return s
}

// isTooWide reports whether the first row of data has more than maxCells cells by any of the splitters.
func isTooWide(data []byte, final bool, splitters []*splitter) bool {
	return len(firstLine(data)) >= maxCells && slices.ContainsFunc(splitters, func(s *splitter) bool {
		_, err := s.split(data, final)
		return errors.Is(err, errTooWide)
	})
}

// likeliest splits the first row of data with each splitter, and returns the result that makes the
// best header. The result is empty if no splitter can split the row, or if the row is only
// separators.
func likeliest(data []byte, final bool, splitters []*splitter, known vocabulary) header {
	var best header
	for _, s := range splitters {
		size, err := s.split(data, final)
		if err != nil {
			continue
		}
		h := known.rate(namesOf(s.cells))
		h.size, h.separator, h.commented = size, s.separator, data[0] == '#' && !h.exact
		if h.named == 0 {
			return h
		}
		if h.beats(best) {
			best = h
		}
	}
	return best
}

// header picks the row that has most of the join file's names. If no row has any, it picks the
// first row that is nearly as wide as the widest. followed says that a row which fits the header
// comes after it.
func (s survey) header() (head header, followed bool) {
	if len(s.rows) == 0 {
		return header{}, false
	}
	at, widest := 0, 0
	for i, row := range s.rows {
		widest = max(widest, row.named)
		if row.matched > 0 && row.beats(s.rows[at]) {
			at = i
		}
	}
	if s.rows[at].matched == 0 {
		at = slices.IndexFunc(s.rows, func(row header) bool { return 3*row.named > 2*widest })
	}
	head = s.rows[at]
	fits := func(row header) bool { return head.matched > 1 || row.named <= len(head.names) }
	return head, slices.ContainsFunc(s.rows[at+1:], fits)
}
