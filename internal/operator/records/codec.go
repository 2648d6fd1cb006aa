package records

import (
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Codec turns records into [Contents] and back, by one join's settings. The Contents that it
// fills are valid until it is used again.
type Codec struct {
	join     *spec.Spec
	shard    int
	reader   *record.Reader
	subjects []string // by input: the usual subject, which records need not keep

	costsComputed bool // see [Codec.byV2]

	// uncomputed has the records that were taken under other settings, and on which their
	// source's compute now fails. Their rows are dead letters, since a null would be false.
	// It is in no snapshot: a restore computes each record again.
	uncomputed map[record.Position]error

	// Scratch space.
	rescanned                record.Record
	subject, spans, computed []byte
}

// NewCodec returns the codec of a shard, whose records are read by reader.
func NewCodec(join *spec.Spec, shard int, reader *record.Reader) *Codec {
	c := &Codec{join: join, shard: shard, reader: reader}
	c.costsComputed = c.byV2()
	for _, name := range spec.InputNames(join) {
		c.subjects = append(c.subjects, names.In(join.Name, shard, name))
	}
	return c
}

// Contents returns the contents of a record, as yet without its fields.
func (c *Codec) Contents(rec *record.Record, input int, key, data []byte) Contents {
	return Contents{Key: key, Subject: c.unusualSubject(rec, input), Header: rec.Header, Data: data}
}

// unusualSubject returns nil for the input's usual subject.
func (c *Codec) unusualSubject(rec *record.Record, input int) []byte {
	if rec.Subject == c.subjects[input] {
		return nil
	}
	c.subject = append(c.subject[:0], rec.Subject...)
	return c.subject
}

// AddFields completes the contents of the record whose data the reader has just scanned.
func (c *Codec) AddFields(input int, held *Contents) {
	c.computed = c.reader.AppendComputed(c.computed[:0], input)
	c.spans = c.reader.AppendSpans(c.spans[:0], input, c.computed, held.Data)
	held.Computed, held.Spans = c.computed, c.spans
}

// Record returns a record with the given contents, and no position or stored time.
func (c *Codec) Record(input int, held Contents) record.Record {
	subject := c.subjects[input]
	if len(held.Subject) > 0 {
		subject = string(held.Subject)
	}
	return record.Record{Source: spec.Input(c.join, input).Name, Subject: subject, Header: held.Header, Data: held.Data, Origin: held.Origin}
}

// noteUncomputed is for the record whose data the reader has just scanned.
func (c *Codec) noteUncomputed(at record.Position) {
	failure := c.reader.Uncomputed()
	if failure == nil {
		return
	}
	if c.uncomputed == nil {
		c.uncomputed = map[record.Position]error{}
	}
	c.uncomputed[at] = failure
}

// AnyUncomputed reports whether [Codec.Uncomputed] can return an error.
func (c *Codec) AnyUncomputed() bool { return c.uncomputed != nil }

// Uncomputed returns why compute fails on a record that was taken under other settings, or nil.
func (c *Codec) Uncomputed(at record.Position) error { return c.uncomputed[at] }
