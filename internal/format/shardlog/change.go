package shardlog

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// In a shard's log, a table's change without a body removes its key. So an empty message
// that means something else is given its record before it goes there.

// Removes reports whether a message that a table reads only says that its key is gone. An
// empty one without a marker is a value in a bucket, and a whole message in protobuf without framing.
func Removes(e *Entry, t *spec.Table) bool {
	return IsMarker(e) || len(e.Data) == 0 && t.Bucket == "" && (t.Format != spec.FormatProtobuf || t.Proto.Framing != spec.FramingNone)
}

// Value is [Unpacker.Whole] for a bucket's value that needs no decoder.
func (u *Unpacker) Value(e *Entry, table string) *record.Record {
	rec := u.Whole(e, table)
	if len(rec.Data) == 0 {
		rec.Data = []byte(`{"value":""}`)
	}
	return rec
}
