// Package text turns the bytes of a file into UTF-8.
package text

import (
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lookup returns the encoding that has a WHATWG name. It refuses "replacement" and
// "x-user-defined", which the standard lists but which do not encode text.
func Lookup(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement || e == charmap.XUserDefined {
		return nil, errors.New("use the WHATWG name of an encoding, such as windows-1252, utf-16le, shift_jis or gbk")
	}
	return e, nil
}

// NewReader decodes a file by its byte-order mark or, if it has none, by the given
// encoding. [encoding.Nop] leaves the bytes as they are, so that the caller can say
// on which line they stop being UTF-8.
func NewReader(file io.Reader, unmarked encoding.Encoding) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(unmarked.NewDecoder()))
}
