package decode

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	bom = "\uFEFF"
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

// unwrap takes off compression, a wide encoding and a byte-order mark. What is
// left has ASCII for its punctuation, and is either UTF-8 or for a charset to
// decode.
func unwrap(r io.Reader) (*window, error) {
	w := newWindow(r)
	if bytes.HasPrefix(probe(w), []byte("\x1F\x8B")) {
		unzipped, err := gzip.NewReader(w)
		if err != nil {
			return nil, gzipError(err)
		}
		w = newWindow(gzipReader{unzipped})
	}
	for _, s := range signatures {
		if bytes.HasPrefix(probe(w), []byte(s.magic)) {
			return nil, fmt.Errorf("this is %s: %s", s.what, s.advice)
		}
	}
	if wide := wideEncoding(probe(w)); wide != nil {
		w = newWindow(wide.NewDecoder().Reader(w))
	}
	if isBinary(probe(w)) {
		return nil, errors.New("this is a binary file, not text: " + saveAsText)
	}
	for w.startsWith(bom) {
		w.advance(len(bom))
	}
	return w, nil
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

// wideEncoding recognizes UTF-16 and UTF-32, and returns nil for anything else.
func wideEncoding(start []byte) encoding.Encoding {
	// Without a mark, UTF-16 shows in the zero half of each ASCII character.
	var zeros [2]int
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	zerosAt := func(half int) bool {
		return zeros[half] > len(start)/16+4*zeros[1-half] && bytes.IndexByte(start, 0) <= len(firstLine(start))+1
	}
	marked := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }

	switch {
	case marked("\xFF\xFE\x00\x00"), marked("\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case marked("\xFF\xFE"), marked("\xFE\xFF"), zerosAt(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case zerosAt(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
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
