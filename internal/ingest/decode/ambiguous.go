package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// An ambiguity is something in a file that cannot be read without a setting. It stops the reading
// of the whole file, because the remaining lines alone would give rows that lack their partners.
type ambiguity struct{ error }

// Check reads a file to its end, and returns the error for the first ambiguity in it.
// It passes over all else that is wrong.
func Check(name string, r io.Reader, opts Options) error {
	opts.Vouch = func([]byte) bool { return true }
	reader, err := NewReader(name, r, opts)
	for err == nil || errors.As(err, new(*LineError)) {
		_, err = reader.Next()
	}
	if errors.As(err, new(ambiguity)) {
		return err
	}
	return nil
}

var errNotInEncoding = errors.New("this line has bytes that are not in the source's `encoding`: correct the setting or the line")

// checkText refuses a record, or a header, that has not come out of its file as UTF-8.
func (o *Options) checkText(text []byte) error {
	switch {
	case o.Encoding != "" && bytes.ContainsRune(text, utf8.RuneError): // a decoder's stand-in for bad bytes
		return errNotInEncoding
	case !utf8.Valid(text):
		return ambiguity{fmt.Errorf("this is not UTF-8: set `encoding` on %s, as in windows-1252 or utf-16le, or save the file as UTF-8", o.Input)}
	}
	return nil
}

// formatted matches a number in a form that spreadsheets and data frames write, and that keys never
// have: with trailing zeros after the decimal point, with a decimal comma or thousands separators,
// or with an exponent. An exponent without a sign must be short and follow a single leading digit,
// so that a hexadecimal hash seldom matches.
var formatted = regexp.MustCompile(`^-?(?:\d+(?:\.\d*0|,\d+|(?:,\d{3})+(?:\.\d+)?|(?:[.,]\d+)?[eE][+-]\d+)|\d(?:[.,]\d+)?[eE]\d{1,3})$`)

// checkKey refuses a key cell that may stand for a number or a boolean, if the cell would join
// different records as text than as that value.
func (o *Options) checkKey(column string, text []byte) error {
	var kind string
	switch string(text) {
	case "True", "TRUE", "False", "FALSE":
		kind = "bool"
	default:
		// These cheap tests keep whole numbers, names, UUIDs and addresses from reaching the
		// regular expression.
		marked := bytes.ContainsAny(text, ".,+") || len(text) <= len("-1e-100") && bytes.ContainsAny(text, "eE")
		if !jsonscan.AllDigits(text[len(text)-1:]) || !marked || bytes.Count(text, []byte(".")) > 1 || !formatted.Match(text) {
			return nil
		}
		kind = "number"
	}
	return ambiguity{fmt.Errorf("the key %s may be a %s or text, which join different records: set `types: {%s: %[2]s}` or `types: {%[3]s: text}` on %s",
		quote(text), kind, column, o.Input)}
}
