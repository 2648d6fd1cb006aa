package record

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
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
	_ apart

	rules version.Number // the version that is being replayed, or zero outside a replay
	// Now stands in for the arrival of a record that has no stored time.
	Now time.Time

	*plan

	reading Reading
	text    []byte
	samples []sample // by input

	_ apart
}

// apart is padding. It keeps the fields that a Reader writes for each record out of the cache lines
// of other Readers, which are allocated at the same time and then run on other cores.
type apart [cacheLine]byte

const cacheLine = 64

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

	// Filtered says that the record is left out, by its where or as a tombstone without a key.
	Filtered bool
	// Removes says that a table's change removes its key. Removes may be set even if the change is
	// Filtered or has a Reason.
	Removes bool
	// Everywhere says that every shard holds the key of a table's change.
	Everywhere bool
	// Truncates says that a table's change removes every key.
	Truncates bool
	// Incomplete says that a table's change cannot be judged until [Reader.Complete] has filled it in.
	Incomplete bool
	// OldKey is set if a table's change gives its record a new key. It is the previous key, which
	// the change removes.
	OldKey []byte
	// Group is the value of the many fields in a table's change, as a key. It is empty if a part is null.
	Group []byte
	// Grouped says that the change's table is divided by its many fields: see [Reading.KeptBy].
	Grouped bool
	// Bare says that the change is what [AppendBareKey] made of one whose fate another shard reports.
	Bare bool

	Source int    // its input's number, or -1
	RawKey []byte // the key's parts as one text, for [SplitKey]
	Data   []byte // the record on one line

	uncomputed error // see [Reader.Uncomputed]
	bare       bool  // a change without a body, which no where has held back
	// encoded says that the key is a bucket's key with escaped values. decodedShard, where lookups
	// of the unescaped key go, then holds the key too.
	encoded      bool
	decodedShard int
	oldShard     int  // of OldKey
	rowless      bool // a Debezium event that is filtered for its kind
}

// Ignored reports whether the record is filtered and removes nothing, so that no shard needs it.
func (r *Reading) Ignored() bool { return r.Filtered && !r.Removes }

// Reaches reports whether the given shard must get the record. Several shards may get a record, but
// only the one in the field Shard reports what became of it.
func (r *Reading) Reaches(shard int) bool {
	return r.HeldBy(shard) || r.OldKey != nil && shard == r.oldShard
}

// HeldBy reports whether a shard holds the record's own key.
func (r *Reading) HeldBy(shard int) bool {
	return shard == r.Shard || r.Everywhere || r.encoded && shard == r.decodedShard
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

// JoinKey is the reverse of [SplitKey].
func JoinKey(parts []string) []byte { return []byte(strings.Join(parts, partSeparator)) }

// NewReader returns a Reader for the records of a join.
func NewReader(join *spec.Spec) (*Reader, error) {
	p, bad := compile(join)
	if bad != nil {
		return nil, bad
	}
	r := &Reader{plan: p}
	// Go aligns an allocation to a cache line if its size is a whole number of cache lines.
	r.samples = make([]sample, len(p.inputs), max(len(p.inputs), cacheLine))
	r.reading.RawKey = make([]byte, 0, cacheLine)
	return r, nil
}

// Read examines a record. The result is valid until the next call.
func (r *Reader) Read(rec *Record) *Reading {
	found := r.Locate(rec)
	if found.Reason == "" && !found.Filtered {
		if p := r.inputs[found.Source]; p.table == nil && p.time != nil {
			found.Reason, found.Detail = r.readTime(p)
		}
	}
	return found
}

// Locate is like Read, but does not read the time of a source's record. Neither Shard nor Filtered
// depends on that time.
func (r *Reader) Locate(rec *Record) *Reading {
	found := r.begin(rec)
	switch {
	case r.hasGroups && found.Source >= 0 && r.inputs[found.Source].isBareKey(rec) && r.readBareKey(rec):
		return found
	case r.hasEvents && found.Source >= 0 && r.inputs[found.Source].events != nil:
		r.readEvent(r.inputs[found.Source], rec)
		return found
	case spec.KindOf(r.join, found.Source).IsTable():
		r.readChange(r.inputs[found.Source], rec)
		return found
	case found.Source < 0:
		found.Reason, found.Detail = Invalid, fmt.Sprintf("the join has no source %q: its sources are %s",
			spec.Shorten(rec.Source), strings.Join(spec.InputNames(r.join), ", "))
	default:
		r.read(r.inputs[found.Source], rec)
	}
	found.Shard = r.shardOf(found.RawKey)
	return found
}

func (r *Reader) begin(rec *Record) *Reading {
	found := &r.reading
	key := found.RawKey[:0]
	*found = Reading{}
	found.Source, found.RawKey = spec.InputIndex(r.join, rec.Source), key
	return found
}

// shardOf returns the shard of a key of the input just read.
func (r *Reader) shardOf(key []byte) int {
	if r.join.Shards == 1 {
		return 0
	}
	if len(key) == 0 || len(r.inputs[r.reading.Source].key) == 1 {
		return names.Shard(r.join.Shards, key)
	}
	return r.shardOfParts(key)
}

// shardOfParts returns the shard of a key of any number of parts.
func (r *Reader) shardOfParts(key []byte) int {
	r.text = r.text[:0]
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		r.text = append(r.text, part...)
	}
	return names.Shard(r.join.Shards, r.text)
}

// Last returns what Read last returned.
func (r *Reader) Last() *Reading { return &r.reading }

// WhyFiltered says why the record just read is left out.
func (r *Reader) WhyFiltered() string {
	if r.reading.rowless {
		return r.inputs[r.reading.Source].events.whyRowless()
	}
	if r.reading.bare {
		return "the change has neither a body nor a key"
	}
	return r.inputs[r.reading.Source].where.whyNot()
}

// read examines a source's record. It finds the key even if the record is filtered or invalid. The
// record's shard then depends only on settings that cannot change, so routers with different join
// files count the record once.
func (r *Reader) read(p *inputPlan, rec *Record) {
	found := &r.reading
	var err error
	if found.Data, err = p.scanner.Scan(rec.Data); err != nil {
		found.Reason, found.Detail = Invalid, err.Error()
		return
	}
	r.meet(p, rec)
	r.samples[found.Source].records++
	if len(p.computed) > 0 || p.each != nil || p.where != nil {
		found.Filtered, err = p.evaluate()
	}
	if found.Reason, found.Detail = r.readKey(p); found.Reason != "" {
		found.RawKey = found.RawKey[:0]
	}
	switch {
	case err != nil:
		found.Reason, found.Detail = Invalid, err.Error()
	case found.Filtered, found.Reason == NoKey && spec.StandsAlone(r.join, found.Source):
		found.Reason, found.Detail = "", ""
	}
}

// meet makes rec the record that an input's fields are read from.
func (r *Reader) meet(p *inputPlan, rec *Record) {
	if p.record, p.arrival = rec, rec.Stored; p.arrival.IsZero() {
		p.arrival = r.Now
	}
}

// evaluate runs a source's expressions on the record just scanned.
func (p *inputPlan) evaluate() (filtered bool, err error) {
	if len(p.computed) > 0 {
		err = p.computed.evaluate()
	}
	if unsplit := p.each.checkSplit(); unsplit != nil {
		return false, unsplit
	}
	if err != nil || p.where == nil {
		return false, err
	}
	passes, err := p.where.holds()
	return err == nil && !passes, err
}

func (r *Reader) readKey(p *inputPlan) (Reason, string) {
	found := &r.reading
	for i := range p.key {
		if i > 0 {
			found.RawKey = append(found.RawKey, partSeparator...)
		}
		var fault fieldFault
		if found.RawKey, fault = p.key[i].appendText(found.RawKey, p.record); fault.reason != "" {
			return fault.reason, fmt.Sprintf("the key field %q %s", p.key[i].name, fault.problem)
		}
		if len(found.RawKey)-i > maxKeySize {
			return Invalid, fmt.Sprintf("the key is longer than the limit of %d bytes", maxKeySize)
		}
	}
	return "", ""
}

func (r *Reader) readTime(p *inputPlan) (Reason, string) {
	if p.time.origin == fromStoredTime {
		r.reading.Time = time.Unix(0, 0)
		if stored := p.record.Stored; !stored.IsZero() {
			r.reading.Time = time.Unix(0, stored.UnixNano())
		}
		return "", ""
	}
	text := p.time.plainText()
	if len(text) == 0 {
		var fault fieldFault
		if r.text, fault = p.time.appendText(r.text[:0], p.record); fault.reason != "" {
			return Invalid, fmt.Sprintf("the time field %q %s", p.time.name, fault.problem)
		}
		text = r.text
	}
	t, err := p.times.Parse(text, p.arrival, r.rules)
	if err != nil && p.table != nil { // a history has dates for "since always" and "for ever"
		t, err = p.times.ParseAnyYear(text, p.arrival, r.rules)
		t = eventtime.Clamp(t)
	}
	if err != nil {
		return Invalid, fmt.Sprintf("the time %q in field %q %v", spec.Shorten(string(text)), p.time.name, err)
	}
	r.reading.Time = t
	return "", ""
}

// AppendIdentity appends the bytes by which dedupe recognizes the record just read: the record's
// key, and the fields that dedupe names. It returns false if dedupe names no fields, or if the
// record lacks any of them.
func (r *Reader) AppendIdentity(dst []byte) ([]byte, bool) {
	p := r.inputs[r.reading.Source]
	dst = append(dst, r.reading.RawKey...)
	for i := range p.dedupe {
		var fault fieldFault
		dst = append(dst, partSeparator...)
		if value := p.dedupe[i].found(); value != nil && (value[0] == '{' || value[0] == '[') { // such as MongoDB's _id
			dst = append(dst, value...)
		} else if dst, fault = p.dedupe[i].appendText(dst, p.record); fault.reason != "" {
			return dst, false
		}
	}
	return dst, len(p.dedupe) > 0
}
