package record

import "encoding/binary"

// Origin is a record's place in the stream that the router read it from. Unlike the record's
// [Position], its origin stays the same when the record is routed again after a restore. A restored
// stream reuses sequences, so it takes the origin and the stored time together to identify a record
// among those of its source.
type Origin struct {
	// Seq is the sequence of its message, or the number of another join's row. It is never zero.
	Seq uint64
	// Index counts the records of that message or row, from 0.
	Index uint32
	// Sum is set in a record that comes from another join. It is a checksum of the record's data
	// and of the shard that made the row. The checksum is needed because rows often share a time,
	// and rows that are made again may swap numbers.
	Sum uint64
}

// Known reports whether the record has an origin.
func (o Origin) Known() bool { return o.Seq != 0 }

// Append appends the stored form of a known origin: its fields as uvarints.
func (o Origin) Append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, o.Seq), uint64(o.Index)), o.Sum)
}

// CutOrigin is the reverse of [Origin.Append]. If there is no origin, it cuts nothing.
func CutOrigin(encoded []byte) (_ Origin, rest []byte) {
	var fields [3]uint64
	rest = encoded
	for i := range fields {
		var width int
		if fields[i], width = binary.Uvarint(rest); width <= 0 || fields[0] == 0 {
			return Origin{}, encoded
		}
		rest = rest[width:]
	}
	return Origin{fields[0], uint32(fields[1]), fields[2]}, rest
}
