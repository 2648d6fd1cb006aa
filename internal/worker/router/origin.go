package router

import (
	"hash/crc64"

	"github.com/jetjoin/jetjoin/internal/record"
)

var sumTable = crc64.MakeTable(crc64.ECMA)

// originOf returns the origin of the record at a reader's cursor. Only the forwarder needs
// one, to know a row that is made again, and a row is known by its sources' records alone.
func (r *router) originOf(s *sourceReader, rec *record.Record) record.Origin {
	if r.Spec.Output.Subject == "" || s.table != nil {
		return record.Origin{}
	}
	u := s.upstream
	switch {
	case u == nil:
		return record.Origin{Seq: s.head.Seq, Index: s.cursor.Index}
	case u.places == nil:
		return record.Origin{} // the row has no number
	}
	sum := crc64.Update(crc64.Checksum([]byte(s.name), sumTable), sumTable, rec.Data)
	return record.Origin{Seq: u.places[s.cursor.Line].Number, Index: s.cursor.Index, Sum: sum}
}
