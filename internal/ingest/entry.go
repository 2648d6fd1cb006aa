package ingest

import (
	"encoding/binary"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
)

// An entry is a record with its place in time and in its file.
type entry struct {
	time int64 // in Unix nanoseconds
	line int
	data []byte
}

// appendRecord encodes a record for temporary storage. It leaves out what the record's file can
// supply again: the source, and the subject if that is usualSubject.
func appendRecord(dst []byte, rec *record.Record, usualSubject string) []byte {
	var stored int64
	if !rec.Stored.IsZero() {
		stored = rec.Stored.UnixNano()
	}
	subject := rec.Subject
	if subject == usualSubject {
		subject = ""
	}
	dst = binary.AppendVarint(dst, stored)
	dst = append(binary.AppendUvarint(dst, uint64(len(subject))), subject...)
	dst = append(binary.AppendUvarint(dst, uint64(len(rec.Header))), rec.Header...)
	return append(dst, rec.Data...)
}

// readRecord is the reverse of appendRecord. The record points into data.
func readRecord(data []byte, source, usualSubject string) record.Record {
	rec := record.Record{Source: source, Subject: usualSubject}
	stored, n := binary.Varint(data)
	if stored != 0 {
		rec.Stored = time.Unix(0, stored)
	}
	subject, data := cutSized(data[n:])
	if len(subject) > 0 {
		rec.Subject = string(subject)
	}
	rec.Header, rec.Data = cutSized(data)
	return rec
}

func cutSized(data []byte) (sized, rest []byte) {
	size, n := binary.Uvarint(data)
	return data[n:][:size:size], data[n:][size:]
}
