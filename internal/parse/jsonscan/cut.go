package jsonscan

import (
	"bytes"
	"cmp"
	"slices"
)

// AppendWithout appends a scanned record, leaving out the members that have the given values. Each
// value must be a slice of record, or nil. The slice values is reordered.
func AppendWithout(dst, record []byte, values [][]byte) []byte {
	slices.SortFunc(values, func(a, b []byte) int { return cmp.Compare(cap(b), cap(a)) })
	done := 0
	for _, value := range values {
		at := cap(record) - cap(value)
		if value == nil || at < done {
			continue
		}
		dst = TrimEnd(append(dst, record[done:memberStart(record, at)]...))
		after := bytes.TrimLeft(record[at+len(value):], " \t\r")
		if after[0] == ',' {
			after = after[1:]
		} else {
			dst = bytes.TrimSuffix(dst, []byte(","))
		}
		done = len(record) - len(after)
	}
	return append(dst, record[done:]...)
}

// memberStart returns where the name of the value at i starts.
func memberStart(record []byte, i int) int {
	i = bytes.LastIndexByte(record[:i], '"')
	for {
		// An opening quote never follows a backslash, whereas a quote inside the name always does.
		if i = bytes.LastIndexByte(record[:i], '"'); record[i-1] != '\\' {
			return i
		}
	}
}
