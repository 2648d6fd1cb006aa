package record

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

const (
	// maxKeySize is how many bytes a key's parts may have together.
	maxKeySize = 1024
	// partSeparator stands between the parts of a key. No UTF-8 text has it.
	partSeparator = "\xff"
)

// Reader finds the key, shard and time of records. It is not safe for
// concurrent use.
type Reader struct {
	// Rules is the version that it reads by: the newest, unless it is changed.
	Rules format.Version
	// Now stands in for the arrival of a record that has no stored time.
	Now time.Time

	join *spec.Spec
	*plan

	reading Reading
	parts   [][]byte
	text    []byte
}

// Reading is what a [Reader] found in a record.
type Reading struct {
	// Shard is where the record belongs. Every record has one: that of the
	// empty key when it has no key.
	Shard int
	// Time is the value of the time field; zero when there is none to read.
	Time time.Time
	// Doubt is nil unless Time is from a number that is likely to be in another unit.
	Doubt *eventtime.Doubt
	// Reason is empty for a record that can take part in the join. Otherwise
	// it is [NoKey] or [Invalid], and Detail says why.
	Reason Reason
	Detail string

	Source int    // its place among the join's, or -1
	RawKey []byte // the key's parts as one text, for [SplitKey]
	Data   []byte // the record on one line
}

// Key returns the parts of the record's key, or nil if it has none.
func (r *Reading) Key() []string { return SplitKey(r.RawKey) }

// SplitKey returns the parts of a [Reading]'s RawKey, or nil for none.
func SplitKey(key []byte) []string {
	if len(key) == 0 {
		return nil
	}
	return strings.Split(string(key), partSeparator)
}

// NewReader returns a Reader for the records of a join.
func NewReader(join *spec.Spec) (*Reader, error) {
	p, bad := compile(join)
	if bad != nil {
		return nil, bad
	}
	return &Reader{Rules: format.Newest, join: join, plan: p}, nil
}

// Read examines a record. The result is valid until the next call.
func (r *Reader) Read(rec *Record) *Reading {
	found := &r.reading
	*found = Reading{Source: r.join.SourceIndex(rec.Source), RawKey: found.RawKey[:0]}
	if found.Reason, found.Detail = r.readKey(rec); found.Reason != "" {
		found.RawKey, r.parts = found.RawKey[:0], r.parts[:0]
	}
	found.Shard = names.Shard(r.join.Shards, r.parts...)
	if found.Reason == NoKey && spec.StandsAlone(r.join, found.Source) {
		found.Reason, found.Detail = "", ""
	}
	if found.Reason == "" && r.join.Timed() {
		found.Reason, found.Detail = r.readTime(rec)
	}
	return found
}

// Last returns what Read last returned.
func (r *Reader) Last() *Reading { return &r.reading }

func (r *Reader) readKey(rec *Record) (Reason, string) {
	found := &r.reading
	if found.Source < 0 {
		return Invalid, fmt.Sprintf("the join has no source %q: its sources are %s",
			spec.Shorten(rec.Source), strings.Join(r.join.SourceNames(), ", "))
	}
	source := &r.sources[found.Source]
	var err error
	if found.Data, err = source.scanner.Scan(rec.Data); err != nil {
		return Invalid, err.Error()
	}
	r.parts = r.parts[:0]
	for i := range source.key {
		if i > 0 {
			found.RawKey = append(found.RawKey, partSeparator...)
		}
		start := len(found.RawKey)
		var fault fieldFault
		if found.RawKey, fault = source.key[i].appendText(found.RawKey, rec); fault.reason != "" {
			return fault.reason, fmt.Sprintf("the key field %q %s", source.key[i].name, fault.problem)
		}
		if len(found.RawKey)-i > maxKeySize {
			return Invalid, fmt.Sprintf("the key is longer than the limit of %d bytes", maxKeySize)
		}
		r.parts = append(r.parts, found.RawKey[start:])
	}
	return "", ""
}

func (r *Reader) readTime(rec *Record) (Reason, string) {
	source := &r.sources[r.reading.Source]
	field := source.time
	if field.origin == fromStoredTime {
		r.reading.Time = time.Unix(0, 0)
		if !rec.Stored.IsZero() {
			r.reading.Time = time.Unix(0, rec.Stored.UnixNano())
		}
		return "", ""
	}
	var fault fieldFault
	if r.text, fault = field.appendText(r.text[:0], rec); fault.reason != "" {
		return Invalid, fmt.Sprintf("the time field %q %s", field.name, fault.problem)
	}
	arrival := rec.Stored
	if arrival.IsZero() {
		arrival = r.Now
	}
	t, doubt, err := source.times.Parse(r.text, arrival, r.Rules)
	if err != nil {
		return Invalid, fmt.Sprintf("the time %q in field %q %v", spec.Shorten(string(r.text)), field.name, err)
	}
	r.reading.Time, r.reading.Doubt = t, doubt
	return "", ""
}

// fieldFault says why a field has no text.
type fieldFault struct {
	reason  Reason
	problem string
}

// appendText appends the field's value in the record just scanned, as the text
// that keys are compared by.
func (l *lookup) appendText(dst []byte, rec *Record) ([]byte, fieldFault) {
	start := len(dst)
	var ok bool
	switch value := l.found(); {
	case l.origin != fromBody:
		if dst, ok = appendMetadata(dst, &l.field, rec); !ok {
			return dst, fieldFault{NoKey, "is missing"}
		} else if !utf8.Valid(dst[start:]) {
			return dst, fieldFault{Invalid, "is not UTF-8"}
		}
	case value == nil:
		return dst, fieldFault{NoKey, "is missing"}
	case value[0] == 'n':
		return dst, fieldFault{NoKey, "is null"}
	case value[0] == '{' || value[0] == '[':
		return dst, fieldFault{NoKey, "is an object or an array"}
	case value[0] == '"':
		dst = jsonscan.AppendText(dst, value)
	case value[0] == 't' || value[0] == 'f':
		dst = append(dst, value...)
	default:
		if dst, ok = jsonscan.AppendDecimal(dst, value); !ok {
			return dst, fieldFault{Invalid, fmt.Sprintf("is a number longer than the limit of %d characters", jsonscan.MaxNumberLength)}
		}
	}
	if len(dst) == start {
		return dst, fieldFault{NoKey, "is empty"}
	}
	return dst, fieldFault{}
}

// Fields returns the names of the fields that the join uses in a source's
// records, and of those among them that hold the key and the time.
func (r *Reader) Fields(source int) (used, needed []string) { return r.sources[source].bodyNames() }

// Unseen returns the row's fields that no record read so far had a value for.
func (r *Reader) Unseen() (names []string) {
	seen := func(p Pick) bool {
		return p.origin != fromBody ||
			slices.ContainsFunc(r.sources[p.Source].selected[p.Span].places, func(at *jsonscan.Place) bool { return at.Seen })
	}
	for _, c := range r.columns {
		if !slices.ContainsFunc(c.Picks, seen) {
			names = append(names, c.name)
		}
	}
	return names
}
