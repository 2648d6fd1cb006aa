package join

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/record"
)

type (
	// Record is one JSON object of one source, with what is known of the message
	// it was first published in.
	Record = record.Record
	// Position identifies a record in its shard's log.
	Position = record.Position
	// Header is a message's headers as "Name: value\n" lines.
	Header = record.Header
	// Reason is why a record became a dead letter.
	Reason = record.Reason
)

// The reasons for a dead letter.
const (
	TimedOut   = record.TimedOut
	Duplicate  = record.Duplicate
	Late       = record.Late
	NoKey      = record.NoKey
	Invalid    = record.Invalid
	WrongShard = record.WrongShard
	Overflow   = record.Overflow
	TooLarge   = record.TooLarge
	NotFound   = record.NotFound
)

// MaxAhead is how far past its arrival a record may be dated.
const MaxAhead = eventtime.MaxAhead

// AppendHeader appends the given headers to h, sorted by name. As in NATS,
// names and values hold no line break.
func AppendHeader(h Header, headers map[string][]string) Header {
	return record.AppendHeader(h, headers)
}

// Reader finds the key, shard and time of records. It is not safe for
// concurrent use.
type Reader struct {
	reader  *record.Reader
	reading Reading
}

// Reading is what a [Reader] found in a record.
type Reading struct {
	// Shard is where the record belongs. Every record has one: that of the
	// empty key when it has no key.
	Shard int
	// Time is the value of the time field; zero when there is none to read.
	Time time.Time
	// Reason is empty for a record that can take part in the join. Otherwise
	// it is [NoKey] or [Invalid], and Detail says why.
	Reason Reason
	Detail string

	key []byte
}

// Key returns the parts of the record's key, or nil if it has none.
func (r *Reading) Key() []string { return record.SplitKey(r.key) }

// NewReader returns a Reader for the records of a join.
func NewReader(spec *Spec) (*Reader, error) {
	if err := joinfile.Check(spec); err != nil {
		return nil, err
	}
	reader, err := record.NewReader(spec)
	if err != nil {
		return nil, err
	}
	return &Reader{reader: reader}, nil
}

// Read examines a record. The result is valid until the next call.
func (r *Reader) Read(rec *Record) *Reading {
	found := r.reader.Read(rec)
	r.reading = Reading{found.Shard, found.Time, found.Reason, found.Detail, found.RawKey}
	return &r.reading
}

// Fields returns the names of the fields that the join uses in a source's records. needed is the
// subset that holds the key and the time.
func (r *Reader) Fields(source int) (used, needed []string) { return r.reader.Fields(source) }

// Unseen returns the row's fields that no record read so far had a value for.
func (r *Reader) Unseen() []string { return r.reader.Unseen() }
