package shardlog

import (
	"bytes"
	"iter"
	"maps"
	"strings"

	"github.com/jetjoin/jetjoin/internal/engine/record"
)

// Unpacker splits producers' messages into records.
type Unpacker struct{ record record.Record }

// Records yields the records of a message as those of the given source. Each is
// valid until the next.
func (u *Unpacker) Records(e *Entry, source string) iter.Seq[*record.Record] {
	return func(yield func(*record.Record) bool) {
		rec := &u.record
		own, packed := ownHeaders(e.Header)
		*rec = record.Record{
			Position: record.Position{Seq: e.Seq}, Source: source, Subject: e.Subject,
			Header: record.AppendHeader(rec.Header[:0], own), Stored: e.Stamp, Data: e.Data,
		}
		if !packed {
			yield(rec)
			return
		}
		for line := range bytes.Lines(e.Data) {
			if rec.Data = trimEnd(line); len(rec.Data) == 0 {
				continue
			}
			if !yield(rec) {
				return
			}
			rec.Index++
		}
	}
}

// trimEnd is bytes.TrimRight for JSON's spaces, without building their set each time.
func trimEnd(line []byte) []byte {
	for len(line) > 0 {
		if c := line[len(line)-1]; c != '\n' && c != '\r' && c != ' ' && c != '\t' {
			break
		}
		line = line[:len(line)-1]
	}
	return line
}

// ownHeaders leaves out the headers that only served to carry a record, and
// reports whether one of those said that the message is packed.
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
	return name == "Nats-Msg-Id" && len(values) == 1 && strings.HasPrefix(values[0], FeederID) || saysPacked(name, values)
}
