package shardlog

import (
	"bytes"
	"iter"
	"maps"
	"strings"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Unpacker splits producers' messages into records.
type Unpacker struct {
	// Rules is the version that it splits by. Zero is the newest.
	Rules version.Number

	record record.Record
}

// Records yields the records of a message as those of the given source. Each is
// valid until the next.
func (u *Unpacker) Records(e *Entry, source string) iter.Seq[*record.Record] {
	return func(yield func(*record.Record) bool) {
		rec := &u.record
		switch u.shape(u.open(e, source)) {
		case jsonscan.Whole:
			yield(rec)
		case jsonscan.Lines:
			for line := range bytes.Lines(rec.Data) {
				if rec.Data = jsonscan.TrimEnd(line); len(rec.Data) == 0 {
					continue
				}
				if !yield(rec) {
					return
				}
				rec.Index++
			}
		case jsonscan.Array:
			for rec.Data = range jsonscan.Elements(rec.Data) {
				if !yield(rec) {
					return
				}
				rec.Index++
			}
		}
	}
}

// Whole returns a message as one record, which is valid until the next call.
func (u *Unpacker) Whole(e *Entry, source string) *record.Record {
	u.open(e, source)
	return &u.record
}

// open makes the whole message the record, and reports whether its header says that it is packed.
func (u *Unpacker) open(e *Entry, source string) (packed bool) {
	own, packed := ownHeaders(e.Header)
	u.record = record.Record{
		Position: record.Position{Seq: e.Seq}, Source: source, Subject: e.Subject,
		Header: record.AppendHeader(u.record.Header[:0], own), Stored: e.Stamp, Data: e.Data,
	}
	return packed
}

// shape returns how the open message is to be split. It also removes a byte-order mark, which
// belongs to none of the records.
func (u *Unpacker) shape(packed bool) jsonscan.Shape {
	if u.splitsByV1() {
		return shapeByV1(packed)
	}
	u.record.Data = jsonscan.TrimMark(u.record.Data)
	return jsonscan.ShapeOf(u.record.Data, packed)
}

// ownHeaders returns a message's headers, without the headers that only served to carry its
// records. packed reports whether a removed header said that the message is packed.
func ownHeaders(all map[string][]string) (own map[string][]string, packed bool) {
	carriers := 0
	for name, values := range all {
		if isCarrier(name, values) {
			carriers, packed = carriers+1, packed || saysPacked(name, values)
		}
	}
	switch carriers {
	case len(all):
		return nil, packed
	case 0:
		return all, false
	}
	own = maps.Clone(all)
	maps.DeleteFunc(own, isCarrier)
	return own, packed
}

func isCarrier(name string, values []string) bool {
	return name == "Nats-Msg-Id" && len(values) == 1 && strings.HasPrefix(values[0], FeederID) ||
		saysPacked(name, values) || saysCompressed(name, values)
}
