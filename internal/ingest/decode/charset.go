package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

var (
	errNotUTF8 = errors.New("this line is not UTF-8, though earlier lines are: save the whole file as UTF-8")
	errForeign = errors.New("the file's encoding is neither UTF-8, UTF-16 nor Windows-1252: save it as UTF-8")
)

// A charset tells UTF-8 from Windows-1252. The first record that is not ASCII
// decides, however far into the file it is.
type charset struct {
	verdict verdict
	buf     []byte
}

type verdict uint8

const (
	allASCII verdict = iota
	isUTF8
	isWindows1252
	isForeign
)

// decode returns a record as UTF-8, valid until the next call. The result is
// longer than raw if anything was decoded.
func (c *charset) decode(raw []byte) ([]byte, error) {
	valid := utf8.Valid(raw)
	if c.verdict == allASCII {
		switch {
		case !valid && looksWestern(raw):
			c.verdict = isWindows1252
		case !valid:
			c.verdict = isForeign
		case !isASCII(raw):
			c.verdict = isUTF8
		}
	}
	switch {
	case c.verdict == isWindows1252 && (!valid || !staysUTF8(raw)):
		c.buf = appendWindows1252(c.buf[:0], raw)
		return c.buf, nil
	case valid:
		return raw, nil
	case c.verdict == isUTF8:
		return nil, errNotUTF8
	}
	return nil, errForeign
}

// staysUTF8 reports whether valid UTF-8 in a Windows-1252 file is no accident,
// as it is in "Gruß…". UTF-8 lines that were appended to such a file have
// accented letters, which all start with 0xC3.
func staysUTF8(raw []byte) bool {
	return isASCII(raw) || bytes.IndexByte(raw, 0xC3) >= 0
}

// isASCII sees every byte of a plain file, so it takes eight at a time.
func isASCII(b []byte) bool {
	var all uint64
	for ; len(b) >= 8; b = b[8:] {
		all |= binary.LittleEndian.Uint64(b)
	}
	for _, c := range b {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

var (
	// unassigned bytes mean nothing in Windows-1252.
	unassigned = setOf("\x81\x8D\x8F\x90\x9D")
	// neverInWord are the signs and capitals of Windows-1252 where Mac and DOS
	// code pages have their small accented letters.
	neverInWord = setOf("\x82\x83\x84\x87\x88\x89\x8A\x8B\x8C\x8E\x9F")
	// commonAccents are Western letters that may stand several in a row. As the
	// bytes of another alphabet, they are too few to spell its words.
	commonAccents = setOf("\xC4\xC5\xC6\xC7\xC9\xD1\xD6\xD8\xDC\xDF\xE3\xE4\xE6\xE7\xE9\xF1\xF5\xF6\xF8\xFA\xFC")
)

// looksWestern reports whether raw makes sense as Windows-1252. Any bytes
// decode, so this is all that keeps other code pages from turning to nonsense.
// Cyrillic, Greek and East Asian ones show as whole words outside ASCII.
func looksWestern(raw []byte) bool {
	const word = 4
	run := 0
	for i, c := range raw {
		if c < utf8.RuneSelf {
			run = 0
			continue
		}
		if (i == 0 || c != raw[i-1]) && !commonAccents[c] { // a row of dashes is no word
			run++
		}
		afterLetter := i > 0 && 'a' <= raw[i-1] && raw[i-1] <= 'z'
		if run == word || unassigned[c] || afterLetter && neverInWord[c] {
			return false
		}
	}
	return true
}

func appendWindows1252(dst, raw []byte) []byte {
	for _, c := range raw {
		dst = utf8.AppendRune(dst, charmap.Windows1252.DecodeByte(c))
	}
	return dst
}
