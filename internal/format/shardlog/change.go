package shardlog

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// In a shard's log, a table's change without a body removes its key. So an empty message that is
// not a removal is given a body before it is put in the log.

// Removes reports whether a message that a table reads only says that its key is gone. That is so
// for a delete marker, and usually for an empty message. But an empty message is a valid value in a
// bucket, and in protobuf without framing.
func Removes(e *Entry, t *spec.Table) bool {
	return IsMarker(e) || len(e.Data) == 0 && t.Bucket == "" && (t.Format != spec.FormatProtobuf || t.Proto.Framing != spec.FramingNone)
}

// Value is like [Unpacker.Whole], for a bucket's value that needs no decoder. It gives an empty
// value a body, so that the value is not taken for a removal.
func (u *Unpacker) Value(e *Entry, table string) *record.Record {
	rec := u.Whole(e, table)
	if len(rec.Data) == 0 {
		rec.Data = []byte(`{"value":""}`)
	}
	return rec
}
