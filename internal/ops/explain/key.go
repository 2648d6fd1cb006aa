package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Key is the parts of a key.
type Key []string

// ParseKeys reads a command's arguments: the parts of one key or, where the
// key has one part, a key each. It is the join's key, unless a table is named.
func ParseKeys(join *spec.Spec, table string, args []string) (keys []Key, err error) {
	parts, text := len(spec.RowKey(join)), spec.KeyText(join)
	switch t := spec.TableOf(join, spec.InputIndex(join, table)); {
	case t != nil:
		parts, text = len(spec.LookedUpBy(t)), strings.Join(spec.LookedUpBy(t), ", ")
	case table != "" && len(join.Tables) == 0:
		return nil, errors.New("the join has no tables: leave out --table")
	case table != "":
		return nil, fmt.Errorf("the join has no table %q: %s", spec.Shorten(table), spec.Suggest(table, spec.InputNames(join)[len(join.Sources):]))
	}
	switch {
	case parts == 0 && len(args) == 0 && spec.FormOf(join) == spec.FormWindow: // all records are in one group
		return []Key{nil}, nil
	case parts == 0 && spec.FormOf(join) == spec.FormWindow:
		return nil, errors.New("the join has no key: to see its windows, name none")
	case parts == 0:
		return nil, errors.New("the join has no key to find a record by: worker status counts what became of its records, and worker tail --dead shows its dead letters")
	case len(args) == 0:
		return nil, fmt.Errorf("name the key to explain: a value of %s", text)
	case parts > 1 && len(args) != parts:
		return nil, fmt.Errorf("the key has %d parts (%s), so give %d arguments, not %d", parts, text, parts, len(args))
	case slices.Contains(args, ""):
		return nil, fmt.Errorf("a record with an empty %s has no key: worker tail --dead shows those", text)
	}
	for key := range slices.Chunk(args, parts) {
		if !slices.ContainsFunc(keys, func(k Key) bool { return slices.Equal(k, key) }) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// String quotes the parts, so that spaces show.
func (k Key) String() string {
	quoted := k.each(strconv.Quote)
	if len(k) == 1 {
		return quoted[0]
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// id is the key as one string. No UTF-8 text has the separator.
func (k Key) id() string { return strings.Join(k, "\xff") }

func (k Key) each(change func(string) string) Key {
	changed := make(Key, len(k))
	for i, part := range k {
		changed[i] = change(part)
	}
	return changed
}

// loose returns an id that is the same for keys that a person would mistake for each other.
func (k Key) loose() string { return k.each(plainText).each(plainNumber).id() }

// difference says how a key with the same loose id differs.
func (k Key) difference(other Key) string {
	switch {
	case slices.Equal(k.each(norm.NFKC.String), other.each(norm.NFKC.String)):
		return "how its characters are encoded"
	case slices.Equal(k.each(plainText), other.each(plainText)):
		return "letter case or spaces"
	default:
		return "how a number is written"
	}
}

// asNumbers returns the key of a record that has these parts as JSON numbers.
func (k Key) asNumbers() Key {
	return k.each(func(part string) string {
		if json.Valid([]byte(part)) {
			return plainNumber(part)
		}
		return part
	})
}

// mentionedIn reports whether text has each part, and not inside a longer word.
func (k Key) mentionedIn(text string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	mentions := func(part string) bool {
		for end := 0; ; {
			i := strings.Index(text[end:], part)
			if i < 0 {
				return false
			}
			start := end + i
			end = start + len(part)
			if !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:])) {
				return true
			}
		}
	}
	return !slices.ContainsFunc(k, func(part string) bool { return !mentions(part) })
}

func plainText(part string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) { // such as a byte order mark
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(part))
}

// The exponent is kept short, because the plain form is as long as it is large.
var number = regexp.MustCompile(`^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$`)

func plainNumber(part string) string {
	var value big.Rat
	if !number.MatchString(part) {
		return part
	}
	value.SetString(part)
	digits, _ := value.FloatPrec()
	return value.FloatString(digits)
}
