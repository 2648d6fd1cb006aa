package decode

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/jetjoin/jetjoin/internal/engine/text"
)

const (
	bom = text.BOM
	// probeSize is how much of a file's start tells text from binary.
	probeSize = 512

	saveAsText = "save it as CSV or JSON Lines"
	unpack     = "unpack it first, or use gzip"
)

// signatures name the binary files that people are likely to try.
var signatures = []struct{ magic, what, advice string }{
	{"PK\x03\x04", "a spreadsheet (xlsx, ods) or a zip archive", "save the sheet as CSV, or unpack the archive"},
	{"\xD0\xCF\x11\xE0", "a spreadsheet (xls) or another Office file", "save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file", saveAsText},
	{"SQLite format 3\x00", "a SQLite database", saveAsText},
	{"%PDF-", "a PDF document", saveAsText},
	{"\x28\xB5\x2F\xFD", "compressed with zstd", unpack},
	{"\xFD7zXZ\x00", "compressed with xz", unpack},
	{"BZh91AY&SY", "compressed with bzip2", unpack},
}

// unwrap takes off compression, an encoding that is marked, wide or named, and
// a byte-order mark. What is left has ASCII for its punctuation, and each record
// cut from it must pass through the Records.
func unwrap(r io.Reader, opts Options) (_ *window, _ *text.Records, err error) {
	var named encoding.Encoding
	if opts.Encoding != "" {
		if named, err = text.Lookup(opts.Encoding); err != nil {
			return nil, nil, fmt.Errorf("the encoding is %s: %w", quote(opts.Encoding), err)
		}
	}
	w := newWindow(r)
	if bytes.HasPrefix(probe(w), []byte("\x1F\x8B")) {
		unzipped, err := gzip.NewReader(w)
		if err != nil {
			return nil, nil, gzipError(err)
		}
		w = newWindow(gzipReader{unzipped})
	}
	for _, s := range signatures {
		if bytes.HasPrefix(probe(w), []byte(s.magic)) {
			return nil, nil, fmt.Errorf("this is %s: %s", s.what, s.advice)
		}
	}
	found := text.Encoding(probe(w), named)
	if found != nil {
		w = newWindow(found.NewDecoder().Reader(w))
	}
	if isBinary(probe(w)) {
		return nil, nil, errors.New("this is a binary file, not text: " + saveAsText)
	}
	for w.startsWith(bom) {
		w.advance(len(bom))
	}
	return w, &text.Records{Named: named != nil && found == named, OnWindows1252: opts.OnWindows1252}, nil
}

// probe returns the start of the stream, waiting for no more than a line or
// the opening of a JSON array, which may have no lines.
func probe(w *window) []byte {
	for len(w.data) < probeSize {
		enough := len(w.data) >= 2 && (lineEnd(w.data) >= 0 || opensJSON.Match(w.data) && w.data[1] != 0)
		if enough || !w.more() {
			break
		}
	}
	return w.data[:min(len(w.data), probeSize)]
}

// isBinary lets a few control characters pass, and any number of NULs after the
// first line: exports leave both in cells.
func isBinary(start []byte) bool {
	controls := 0
	for _, c := range start {
		if c != 0 && c < ' ' && c != '\x1B' && !whitespace[c] {
			controls++
		}
	}
	return controls > 3+len(start)/32 || bytes.IndexByte(firstLine(start), 0) >= 0
}

// gzipReader says what a bare "unexpected EOF" means.
type gzipReader struct{ unzipped io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.unzipped.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return fmt.Errorf("the gzip data is cut short or damaged: %w", err)
}
