package shardlog

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// An item is its stored time as a varint of nanoseconds, then source, subject, header, data and
// fault, each as a uvarint length and that many bytes. If [Item.Ahead] is set, the source starts
// with aheadSign.
//
// An item that differs from the previous item only in its data, as the items of one packed message
// do, may be written as a sequel: sequelSign, then the data with its length. The sign cannot be
// mistaken for a time, since it is a varint zero with one byte too many.
//
// From version 3 on, an item may start with originSign and its [record.Origin]. Each of that item's
// sequels then has its own origin's Index, as a uvarint, before its data.

const aheadSign, sequelSign, originSign = "^", "\x80\x00", "\x81\x00"

// Item is a record in a bundle.
type Item struct {
	record.Record
	// Fault, when set, says why the record's data was too large to bring along, or
	// why it is [record.Undecodable].
	Fault string
	// Ahead says that the item is a table's change that is sent before its turn, so its stored time
	// does not advance the log's time.
	Ahead bool
}

// reason returns the reason for the dead letter of an item that has a Fault.
func (item *Item) reason() record.Reason {
	if record.IsUndecodable(item.Fault) {
		return record.Invalid
	}
	return record.TooLarge
}

// follows reports whether an item can be a sequel to another.
func (item *Item) follows(first *Item) bool {
	return item.Stored.Equal(first.Stored) && item.Source == first.Source && item.Subject == first.Subject &&
		bytes.Equal(item.Header, first.Header) && item.Fault == first.Fault && item.Ahead == first.Ahead &&
		item.Origin.Seq == first.Origin.Seq && item.Origin.Sum == first.Origin.Sum
}

// AppendItem appends one item of a bundle.
func AppendItem(dst []byte, item *Item) []byte {
	if item.Origin.Known() {
		dst = item.Origin.Append(append(dst, originSign...))
	}
	dst = binary.AppendVarint(dst, storedNanos(&item.Record))
	if item.Ahead {
		dst = append(append(binary.AppendUvarint(dst, uint64(len(aheadSign)+len(item.Source))), aheadSign...), item.Source...)
	} else {
		dst = appendSized(dst, item.Source)
	}
	dst = appendSized(dst, item.Subject)
	return appendSized(appendSized(appendSized(dst, item.Header), item.Data), item.Fault)
}

func appendSequel(dst []byte, item *Item) []byte {
	if dst = append(dst, sequelSign...); item.Origin.Known() {
		dst = binary.AppendUvarint(dst, uint64(item.Origin.Index))
	}
	return appendSized(dst, item.Data)
}

// cutSequel reads a sequel of the item, whose sign is known to be there.
func (item *Item) cutSequel(encoded []byte) (originIndex uint32, data, rest []byte, ok bool) {
	if encoded = encoded[len(sequelSign):]; item.Origin.Known() {
		index, width := binary.Uvarint(encoded)
		if width <= 0 {
			return 0, nil, nil, false
		}
		originIndex, encoded = uint32(index), encoded[width:]
	}
	data, rest, ok = cutSized(encoded)
	return originIndex, data, rest, ok
}

// ItemSize returns how many bytes [AppendItem] takes for a record that has no fault or origin, and is not ahead.
func ItemSize(rec *record.Record) int {
	var scratch [binary.MaxVarintLen64]byte
	size := binary.PutVarint(scratch[:], storedNanos(rec))
	for _, n := range [...]int{len(rec.Source), len(rec.Subject), len(rec.Header), len(rec.Data), 0} {
		size += binary.PutUvarint(scratch[:], uint64(n)) + n
	}
	return size
}

func storedNanos(rec *record.Record) int64 {
	if rec.Stored.IsZero() {
		return 0
	}
	return rec.Stored.UnixNano()
}

// StoredAt returns a stored time as a log gives it back: zero nanoseconds stand for none.
func StoredAt(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}

func appendSized[Text ~string | ~[]byte](dst []byte, text Text) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// cutSized is the reverse of appendSized.
func cutSized(encoded []byte) (text, rest []byte, ok bool) {
	size, width := binary.Uvarint(encoded)
	if width <= 0 || size > uint64(len(encoded)-width) {
		return nil, nil, false
	}
	return encoded[width:][:size], encoded[width:][size:], true
}

// run is an item and its sequels.
type run struct {
	Item
	sequels []byte // encoded, and known to be sound
}

// next advances r to its next sequel, and reports whether there was one.
func (r *run) next() bool {
	if len(r.sequels) == 0 {
		return false
	}
	r.Origin.Index, r.Data, r.sequels, _ = r.cutSequel(r.sequels)
	r.Index++
	return true
}

// itemReader decodes items without allocating for each.
type itemReader struct {
	runs  []run
	names map[string]string // sources and subjects seen lately
}

// read returns the items, which are valid until the next call.
func (r *itemReader) read(version version.Number, seq uint64, encoded []byte) (_ []run, err error) {
	clear(r.runs)
	r.runs = r.runs[:0]
	for index := uint32(0); len(encoded) > 0; index++ {
		r.runs = append(r.runs, run{})
		last := &r.runs[len(r.runs)-1]
		last.Position = record.Position{Seq: seq, Index: index}
		if encoded, err = r.readItem(&last.Item, encoded); err != nil {
			return nil, err
		}
		sequels := encoded
		for ; hasSequels(version) && bytes.HasPrefix(encoded, []byte(sequelSign)); index++ {
			var ok bool
			if _, _, encoded, ok = last.cutSequel(encoded); !ok {
				return nil, errMalformed
			}
		}
		last.sequels = sequels[:len(sequels)-len(encoded)]
	}
	return r.runs, nil
}

func (r *itemReader) readItem(item *Item, encoded []byte) (rest []byte, _ error) {
	if after, has := bytes.CutPrefix(encoded, []byte(originSign)); has {
		if item.Origin, encoded = record.CutOrigin(after); !item.Origin.Known() {
			return nil, errMalformed
		}
	}
	stored, width := binary.Varint(encoded)
	if width <= 0 {
		return nil, errMalformed
	}
	rest = encoded[width:]
	var parts [5][]byte
	for i := range parts {
		var ok bool
		if parts[i], rest, ok = cutSized(rest); !ok {
			return nil, errMalformed
		}
	}
	source, ahead := bytes.CutPrefix(parts[0], []byte(aheadSign))
	item.Source, item.Subject, item.Header, item.Data = r.intern(source), r.intern(parts[1]), parts[2], parts[3]
	item.Stored, item.Fault, item.Ahead = StoredAt(stored), string(parts[4]), ahead
	return rest, nil
}

func (r *itemReader) intern(text []byte) string {
	const most = 256
	if name, known := r.names[string(text)]; known {
		return name
	}
	if r.names == nil || len(r.names) == most {
		r.names = map[string]string{}
	}
	name := string(text)
	r.names[name] = name
	return name
}
