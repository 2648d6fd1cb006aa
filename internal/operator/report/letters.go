package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// mostPointers is how many of a row's records its letter lists.
const mostPointers = 100

// RecordLetter returns the letter of a Dead outcome. The letter shares the outcome's
// memory, so it must be encoded before the operator goes on.
func RecordLetter(o *operator.Outcome, shard int) *deadletter.Letter {
	l, data := about(o, shard)
	l.Reason, l.Detail = o.Reason, o.Detail
	switch {
	case o.Reason == record.TooLarge: // it never reached the log, and Detail says where it is
	case o.Reason != record.Invalid && !o.OfTable() || !record.IsUndecodable(o.Detail) && embeddable(data):
		l.Record = data
	default:
		l.Raw = append([]byte{}, data...)
	}
	return l
}

// embeddable reports whether data can stand inside a letter without making
// the letter unreadable to parsers that limit nesting.
func embeddable(data []byte) bool {
	const mostBrackets = 500
	return utf8.Valid(data) && json.Valid(data) && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= mostBrackets
}

// RowLetter returns the letter of a DeadRow outcome. The letter shares the outcome's
// memory, so it must be encoded before the operator goes on.
func RowLetter(o *operator.Outcome, shard int) *deadletter.Letter {
	// mostBytes spares encoding a row that no server's messages would hold.
	const mostBytes = 8 << 20
	o.Unabridge()
	l, size := aboutRow(o, shard), 0
	l.Reason, l.Detail = o.Reason, o.Detail
	for i := range o.Members {
		rec := o.Record(i)
		if size += len(rec.Data) + len(rec.Header) + 64; size > mostBytes {
			l.Row = nil
			break
		}
		headers, omitted := headersOf(o, i, rec.Header)
		l.Row = append(l.Row, deadletter.Member{
			Source: rec.Source, Stored: rec.Stored.UTC(), Subject: rec.Subject, Headers: headers, OmittedHeaders: omitted, Record: rec.Data,
		})
	}
	return l
}

// LargeRowLetter returns the letter that stands for a row of more than limit bytes.
func LargeRowLetter(o *operator.Outcome, shard, limit int) *deadletter.Letter {
	l := aboutRow(o, shard)
	l.Reason = record.TooLarge
	row := "the row"
	switch {
	case o.Abridged:
		row += fmt.Sprintf(" of %d or more records", len(o.Members))
	case len(o.Members) > 1:
		row += fmt.Sprintf(" of %d records", len(o.Members))
	}
	l.Detail = fmt.Sprintf("%s is larger than the %d bytes that fit in a message: select fewer fields, or raise the server's max_payload", row, limit)
	return l
}

func aboutRow(o *operator.Outcome, shard int) *deadletter.Letter {
	l, _ := about(o, shard)
	for i := range min(len(o.Members), mostPointers) {
		rec := o.Record(i)
		l.Records = append(l.Records, deadletter.Pointer{Source: rec.Source, Seq: rec.Seq, Index: rec.Index})
	}
	return l
}

func about(o *operator.Outcome, shard int) (*deadletter.Letter, []byte) {
	rec := o.Record(0)
	table, lookupKey := o.Lacked()
	headers, omitted := headersOf(o, 0, rec.Header)
	return &deadletter.Letter{
		Table: table, LookupKey: lookupKey,
		Source: rec.Source, Key: append([]string{}, o.Key()...), Missing: append([]string{}, o.Missing()...),
		Shard: shard, Seq: rec.Seq, Index: rec.Index, Stored: rec.Stored.UTC(),
		Subject: rec.Subject, Headers: headers, OmittedHeaders: omitted,
	}, rec.Data
}
