package decode

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/jetjoin/jetjoin/internal/parse/text"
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
	{"\xFF\xFE\x00\x00", "UTF-32", "save it as UTF-8"},
	{"\x00\x00\xFE\xFF", "UTF-32", "save it as UTF-8"},
}

// unwrap decompresses a file and converts it to UTF-8, from the encoding that the file's byte-order
// mark or the options name. The result is not validated, so each record must still pass
// [Options.checkText].
func unwrap(r io.Reader, opts Options) (_ *window, err error) {
	unmarked := encoding.Nop
	if opts.Encoding != "" {
		if unmarked, err = text.Lookup(opts.Encoding); err != nil {
			return nil, fmt.Errorf("the encoding is %s: %w", quote(opts.Encoding), err)
		}
	}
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
	w = newWindow(decodedReader{text.NewReader(w, unmarked), w})
	if isBinary(probe(w)) {
		return nil, fmt.Errorf("this is not UTF-8: if it is text, set `encoding` on %s, as in utf-16le; if it is a binary file, %s", opts.Input, saveAsText)
	}
	for w.startsWith(bom) { // a program has kept the mark as text, and written another
		w.advance(len(bom))
	}
	return w, nil
}

// A decodedReader returns all the text that has arrived, in one Read. The decoder alone returns 4
// KiB at a time, so the search for a header or a decimal mark would see no more than that.
type decodedReader struct {
	decoder io.Reader
	raw     *window
}

func (d decodedReader) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	for err == nil && n < len(p) && (len(d.raw.data) > 0 || d.raw.err != nil) {
		var more int
		more, err = d.decoder.Read(p[n:])
		n += more
	}
	return n, err
}

// probe returns the start of the stream, waiting for no more than a line or
// the opening of a JSON array, which may have no lines.
func probe(w *window) []byte {
	for len(w.data) < probeSize {
		enough := len(w.data) >= 2 && (lineEnd(w.data) >= 0 || opensJSON.Match(w.data))
		if enough || !w.more() {
			break
		}
	}
	return w.data[:min(len(w.data), probeSize)]
}

// isBinary reports whether the start of a file looks like binary data. It allows a few control
// characters, and any number of NULs after the first line, because exports leave both in cells.
func isBinary(start []byte) bool {
	controls := 0
	for _, c := range start {
		if c != 0 && c < ' ' && c != '\x1B' && !whitespace[c] {
			controls++
		}
	}
	return controls > 3+len(start)/32 || bytes.IndexByte(firstLine(bytes.TrimLeft(start, "\r\n")), 0) >= 0
}

// gzipReader replaces the errors of gzip, such as a bare "unexpected EOF", with errors that say
// what they mean.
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
