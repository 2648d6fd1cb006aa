package lookup

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Table is one of a join's tables in a shard. An entry's value is a [records.Blob].
type Table struct {
	*spec.Table
	input   int
	entries *table.Table
	options table.Options
	codec   *records.Codec
	state   tableState
	copy    *copySum // nil until [Tables.Copies] is first called, or the table spills

	// encodedKeys says that an entry's key may be a value as a join encodes it for a bucket.
	encodedKeys bool

	blocked blockedRows

	// The last lookup: the key and date that it asked for, the entry that it found, which has no
	// value after a miss, and its obstacle if the verdict was [MustWait].
	asked    []byte
	date     int64
	asOf     int64 // the date, or the history's horizon if that is later
	found    table.Entry
	obstacle obstacle
	gathered gathering // in a table with many

	otherForm []byte // scratch, for a key encoded or decoded
}

// tableState is what a snapshot has of a table, besides its entries.
type tableState struct {
	tablestats.Counts
	// Changed is when the table's latest change was stored.
	Changed int64 `json:"changed,omitempty"`
	// In a history, Newest is the latest date of a change, and Used the latest date of a row that has been made.
	Newest int64 `json:"newest"`
	Used   int64 `json:"used"`
	// Limit, if set, is the earliest date of a change that another join may yet send to a history.
	Limit *int64 `json:"limit,omitempty"`
	// Floor, unless it is zero, is the least horizon of a history: see [Tables.raiseFloor], which
	// counts from the log time FirstNews.
	Floor     int64 `json:"floor,omitempty"`
	FirstNews int64 `json:"first_news,omitempty"`
	// SpilledRows counts the rows of the spilled queues that wait for the table.
	SpilledRows int `json:"spilled_rows,omitempty"`
}

func (t *Table) history() bool { return t.Time != "" }

// keyedByBucket says that an entry's subject follows from its key.
func (t *Table) keyedByBucket() bool {
	return t.Bucket != "" && len(t.Key) == 1 && t.Key[0] == spec.BucketKey
}

func (t *Table) full() bool { return t.MaxHeld > 0 && t.entries.Size().Bytes > t.MaxHeld }

func (t *Table) stats() tablestats.Stats {
	size := t.entries.Size()
	stats := tablestats.Stats{
		Keys: size.Keys, Bytes: size.Bytes, Full: t.full(), Waiting: t.waiting(),
		Changed: clock.Time(t.state.Changed), Counts: t.state.Counts,
	}
	if t.history() {
		stats.Versions = size.Entries
	}
	return stats
}

// endVersionBefore is for a history that may have lost versions of a key just before a change. It ends the
// key's previous version immediately after that version began. Nobody knows when the lost versions took
// effect, so a row that is dated in between gets a miss, and never a version that may be outdated.
func (t *Table) endVersionBefore(change *table.Entry) {
	if was, found := t.entries.At(change.Key, change.Time-1); found && was.Time+1 < change.Time {
		t.entries.Load(&table.Entry{Key: change.Key, Changed: change.Changed, Time: was.Time + 1})
	}
}

// Version is what a table holds for a key. Its record has no data if the key was removed.
type Version struct {
	record.Record
	// Since is from when a history's version is in force.
	Since time.Time

	expiry int64
}

// Unexpired leaves out the versions that have run out by a time. A shard that gets no records is not told
// the time just for that, so it may hold such versions for long.
func Unexpired(versions []Version, now time.Time) []Version {
	return slices.DeleteFunc(versions, func(v Version) bool { return v.expiry <= now.UnixNano() })
}

// Versions returns what the table holds for a key that it is looked up by, earliest first. In a table with
// many, that is the latest record of each element, in order of key. The versions are valid until the table changes.
func (t *Table) Versions(key []string) (versions []Version) {
	held := t.entries.Versions(record.JoinKey(key))
	if t.options.Parents {
		held = slices.Collect(t.entries.Children(record.JoinKey(key), clock.Forever))
	} else if len(held) == 0 && t.encodedKeys {
		held = t.entries.Versions(record.AppendEncodedKey(nil, record.JoinKey(key)))
	}
	for _, e := range held {
		newest := &held[len(held)-1]
		if t.options.Parents {
			newest = &e
		}
		versions = append(versions, Version{t.recordOf(&e, contentsOf(&e)), clock.Time(e.Time), t.entries.Expiry(newest)})
	}
	return versions
}

// contentsOf returns empty contents for a removal.
func contentsOf(e *table.Entry) records.Contents {
	if e.Removal() {
		return records.Contents{}
	}
	return records.Blob(e.Value).Contents()
}

func (t *Table) recordOf(e *table.Entry, held records.Contents) record.Record {
	rec := t.codec.Record(t.input, held)
	if rec.Stored = clock.Time(e.Changed); t.keyedByBucket() {
		rec.Subject = names.BucketSubject(t.Bucket, string(e.Key))
	}
	return rec
}
