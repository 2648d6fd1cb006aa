// Package record is what a record is, and how a join finds its key, its time and
// the fields of its rows.
package record

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
)

// Position identifies a record in its shard's log.
type Position struct {
	Seq   uint64 // of its message
	Index uint32 // among the records of that message, from 0
}

// Record is one JSON object of one source, with what is known of the message
// it was first published in.
type Record struct {
	Position
	Source  string
	Subject string
	Header  Header
	Stored  time.Time // when JetStream first stored it; zero if unknown
	Data    []byte
	Origin  Origin // zero unless the join has from and output.subject
}

// Header is a message's headers as "Name: value\n" lines, a form that waiting
// records can keep without a map each.
type Header []byte

// AppendHeader appends the given headers to h, sorted by name. As in NATS,
// names and values hold no line break.
func AppendHeader(h Header, headers map[string][]string) Header {
	if len(headers) == 0 {
		return h
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			h = append(append(append(append(h, name...), ": "...), value...), '\n')
		}
	}
	return h
}

// Get returns the first value of a header, or nil. If no name matches exactly, a name that differs
// only in letter case is accepted.
func (h Header) Get(name string) (value []byte) {
	for n, v := range h.all() {
		if string(n) == name {
			return v
		}
		if value == nil && bytes.EqualFold(n, []byte(name)) {
			value = v
		}
	}
	return value
}

// Map returns the headers by name.
func (h Header) Map() map[string][]string {
	headers := map[string][]string{}
	for name, value := range h.all() {
		headers[string(name)] = append(headers[string(name)], string(value))
	}
	return headers
}

func (h Header) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := []byte(h); len(rest) > 0; {
			var line []byte
			line, rest, _ = bytes.Cut(rest, []byte("\n"))
			if name, value, _ := bytes.Cut(line, []byte(": ")); !yield(name, value) {
				return
			}
		}
	}
}

// appendMetadata appends the text of a $header, $subject, $key or $time field, and
// reports whether the message has it.
func appendMetadata(dst []byte, f *field, rec *Record) ([]byte, bool) {
	switch f.origin {
	case fromHeader:
		value := rec.Header.Get(f.header)
		return append(dst, value...), value != nil
	case fromSubject:
		n := 0
		for token := range strings.SplitSeq(rec.Subject, ".") {
			if n++; n == f.token {
				return append(dst, token...), token != "" // a file's record may lack it
			}
		}
		return dst, false
	case fromBucketKey:
		key, ok := names.BucketKey(rec.Subject)
		return append(dst, key...), ok
	default:
		if rec.Stored.IsZero() {
			return dst, false
		}
		return rec.Stored.UTC().AppendFormat(dst, time.RFC3339Nano), true
	}
}
