package decode

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxPreamble is how many lines are searched for a header or a JSON object.
const maxPreamble = 100

var (
	// opensJSON is a start that no table has.
	opensJSON = regexp.MustCompile(`^\s*(\{|\[[ \t]*[{\r\n])`)
	// sepLine is how Excel is told the separator. Saved again, it gains empty cells.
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
	exact        bool // and differs at most in letter case and spacing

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

// A survey is what the lines that have arrived show.
type survey struct {
	rows []header // each line that is not empty, under its likeliest separator
	json bool     // a line after those opens a JSON object
	full bool     // maxPreamble lines were seen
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
		case recognized && (followed || s.full || last):
			return head, true, nil
		case s.json && !recognized && !namedTable:
			return header{}, false, nil
		case len(known.fields) == 0 && followed && !namedJSON:
			return head, true, nil
		case last && w.failed():
			return header{}, false, w.err
		case last || s.full:
			// JSON has a way to refuse each line, so it also takes what is neither.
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
		} else if row = likeliest(rest, final, splitters, known); row.named > 0 {
			row.offset = offset
			s.rows = append(s.rows, row)
		}
		offset += max(row.size, len(line))
	}
	return s
}

// likeliest splits the row that data starts with in the way that makes the best
// header. The result is empty if there is no way, or if the row is only separators.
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

// header picks the row with most of the join file's names or, failing any, the
// first that is as wide as a table. It also reports whether a row that fits follows.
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
