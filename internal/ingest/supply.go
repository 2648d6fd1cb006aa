package ingest

import (
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A supplyError reports a value that a file gives for a message field, such as a header, and that
// no real message could have.
type supplyError struct{ field, value, problem string }

func (e supplyError) Error() string {
	return fmt.Sprintf("%s is %q, %s", e.field, spec.Shorten(e.value), e.problem)
}

// supply sets the message field f of rec, such as a header or a token of the subject, from a JSON
// value.
func supply(rec *record.Record, f record.MessageField, value []byte) error {
	text := string(value)
	switch value[0] {
	case '{', '[':
		return supplyError{f.Name, text, "but a message has only text there: write it as a string"}
	case '"':
		text = string(jsonscan.AppendText(nil, value))
	case 'n':
		text = ""
	}
	switch {
	case isBucketKey(f) && strings.ContainsAny(text, "*> \t\r\n"):
		return supplyError{f.Name, text, "but a bucket's key has no space, * or >: write it as it is in the bucket"}
	case isBucketKey(f):
		rec.Subject = names.BucketSubject(bucketOf(rec), text)
	case f.Token > 0 && strings.ContainsAny(text, ". \t\r\n"):
		return supplyError{f.Name, text, "but a token of a subject has no dot or space: write it as the producer does"}
	case f.Token > 0:
		rec.Subject = withToken(rec.Subject, f.Token, text)
	case value[0] == 'n':
	case f.Header != "" && strings.ContainsAny(text, "\r\n"):
		return supplyError{f.Name, text, "but a header has no line break: write it as the producer does"}
	case f.Header != "":
		rec.Header = record.AppendHeader(rec.Header, map[string][]string{f.Header: {text}})
	default:
		stored, err := new(eventtime.Parser).Parse([]byte(text), time.Now(), version.Newest)
		if err != nil {
			return supplyError{f.Name, text, "which is not a time: write it like 2024-03-04T10:00:00Z"}
		}
		rec.Stored = stored
	}
	return nil
}

// bucketOf returns the bucket that a record's subject is in, or else its source's name.
func bucketOf(rec *record.Record) string {
	if _, inBucket := names.BucketKey(rec.Subject); inBucket {
		return strings.Split(rec.Subject, ".")[1]
	}
	return rec.Source
}

// withToken sets a subject's nth token, from 1.
func withToken(subject string, n int, token string) string {
	tokens := strings.Split(subject, ".")
	for len(tokens) < n {
		tokens = append(tokens, "_")
	}
	tokens[n-1] = token
	return strings.Join(tokens, ".")
}
