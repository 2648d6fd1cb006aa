// Package text turns the bytes of a file into UTF-8.
package text

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// BOM is the byte-order mark in UTF-8.
const BOM = "\uFEFF"

// Lookup returns the encoding that has a WHATWG name. Two that the standard
// lists hold no text, and are refused.
func Lookup(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement || e == charmap.XUserDefined {
		return nil, errors.New("use the WHATWG name of a code page, such as windows-1251, iso-8859-2, shift_jis or gbk")
	}
	return e, nil
}

// Encoding returns the encoding of a file that begins with start: that of its
// byte-order mark, else named, which may be nil, else UTF-16 if it shows. Nil
// means UTF-8 or Windows-1252, which only the file's [Records] can tell apart.
func Encoding(start []byte, named encoding.Encoding) encoding.Encoding {
	marked := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }
	switch {
	case marked("\xFF\xFE\x00\x00"), marked("\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case marked("\xFF\xFE"), marked("\xFE\xFF"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case marked(BOM):
		return nil
	case named != nil:
		return named
	}
	// UTF-16 shows in the zero half of each ASCII character, from the first line on.
	var zeros [2]int
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	first := bytes.IndexByte(start, 0)
	for half, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		many := zeros[half] > len(start)/16+4*zeros[1-half] && !bytes.ContainsAny(start[:max(first-1, 0)], "\r\n")
		if many || first == half && zeros[half] > zeros[1-half] {
			return unicode.UTF16(order, unicode.IgnoreBOM)
		}
	}
	return nil
}

// Records finishes what [Encoding] began, for the records of one file in order.
// The first that is not ASCII decides between UTF-8 and Windows-1252, however
// far into the file it is.
type Records struct {
	// Named is set if the file was decoded by the user's choice of encoding.
	// Bytes that are not in it are then an error.
	Named bool
	// OnWindows1252, if set, is called when the file turns out to be that.
	OnWindows1252 func()

	isUTF8, isWindows1252 bool
}

// Decode returns a record as UTF-8. That is raw itself, or longer.
func (r *Records) Decode(raw []byte) ([]byte, error) {
	switch valid := utf8.Valid(raw); {
	case valid && utf8.RuneCount(raw) == len(raw): // ASCII
		return raw, nil
	case r.Named && bytes.ContainsRune(raw, utf8.RuneError): // a decoder's stand-in for bad bytes
		return nil, errors.New("this line has bytes that are not in the source's `encoding`: correct the setting or the line")
	// Valid UTF-8 in Windows-1252 is an accident, as in "Gruß…", unless it has an
	// accented letter, which starts with 0xC3: then it was appended to the file.
	case valid && (!r.isWindows1252 || bytes.IndexByte(raw, 0xC3) >= 0):
		r.isUTF8 = !r.isWindows1252
		return raw, nil
	case r.isUTF8:
		return nil, errors.New("this line is not UTF-8, though earlier lines are: save the whole file as UTF-8")
	case !r.isWindows1252 && r.OnWindows1252 != nil:
		r.OnWindows1252()
	}
	r.isWindows1252 = true
	return charmap.Windows1252.NewDecoder().Bytes(raw)
}
