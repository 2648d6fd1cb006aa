package debezium

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Unavailable is what Debezium sends for a large value that an update has not changed, since
// PostgreSQL leaves such a value out of its log. A decoded row has this text whatever the column's type.
const Unavailable = "__debezium_unavailable_value"

const unavailable = `"` + Unavailable + `"`

// unavailableForms are how the placeholder is sent in a column that is not an array.
var unavailableForms = []string{
	unavailable,
	`"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`,                 // bytes in base64
	`"5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"`, // bytes in hex
	`"b68a35a7-17ad-35b3-af2a-ae46edb4545a"`,                     // a UUID, made of its MD5 hash
	`{` + unavailable + `:` + unavailable + `}`,                  // an hstore as a map
	strconv.Quote(`{` + unavailable + `:` + unavailable + `}`),   // an hstore as JSON
}

// standsForUnavailable reports whether a column's value is the placeholder. An array has it
// as its one element or, if it holds numbers, has an element for each of its bytes.
func standsForUnavailable(value []byte) bool {
	if value[0] != '[' {
		return slices.ContainsFunc(unavailableForms, func(form string) bool { return form == string(value) })
	}
	matched := 0
	for element := range jsonscan.Elements(value) {
		if !isNumber(element) {
			return element[0] == '"' && len(jsonscan.TrimSpace(value[1:len(value)-1])) == len(element) && standsForUnavailable(element)
		}
		if n, _ := strconv.ParseFloat(string(element), 64); matched == len(Unavailable) || n != float64(Unavailable[matched]) {
			return false
		}
		matched++
	}
	return matched == len(Unavailable)
}

// UnavailableColumns returns the names of a decoded row's columns that are [Unavailable].
func UnavailableColumns(row []byte) (names []string) {
	if !bytes.Contains(row, []byte(unavailable)) {
		return nil
	}
	for name, value := range members(row) {
		if string(value) == unavailable {
			names = append(names, string(name))
		}
	}
	return names
}

// AppendCompleted appends a decoded row in which each [Unavailable] column has its value from
// the first of the earlier rows that has one, or else stays as it is. An earlier row may be nil.
func AppendCompleted(dst, row []byte, earlier ...[]byte) []byte {
	dst = append(dst, '{')
	for name, value := range members(row) {
		if string(value) == unavailable {
			value = earlierValue(string(name), earlier)
		}
		dst = append(appendName(dst, name), value...)
	}
	return append(dst, '}')
}

func earlierValue(column string, rows [][]byte) []byte {
	for _, row := range rows {
		if value := member(row, column); value != nil && string(value) != unavailable {
			return value
		}
	}
	return []byte(unavailable)
}

// AppendColumns appends a row with only the named columns.
func AppendColumns(dst, row []byte, names []string) []byte {
	dst = append(dst, '{')
	for name, value := range members(row) {
		if slices.Contains(names, string(name)) {
			dst = append(appendName(dst, name), value...)
		}
	}
	return append(dst, '}')
}
