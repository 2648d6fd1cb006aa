package records

import (
	"hash/crc32"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
)

// ExpiredKeys remembers the last records that expired. A late record must not get a row with
// nulls, or with half its partners, when the other partners were here and have gone.
//
// ExpiredKeys keeps a limited number of records. Of older records it knows only the span of their times. So it
// may cause a correct row to be rejected, but never lets an incomplete row through. Snapshots store the
// exported fields.
type ExpiredKeys struct {
	// Recent is a ring, in which the nth record is at n modulo the limit.
	Recent []expiredRecord `json:"recent,omitempty"`
	Count  uint64          `json:"count"`
	// Forgotten covers the times of the expired records that are not in Recent.
	Forgotten clock.Span `json:"forgotten"`

	limit  uint64
	latest []uint64 // by key checksum modulo the limit: the number of the last record, from 1
}

type expiredRecord struct {
	Key      uint32 `json:"k"` // a checksum
	Source   uint8  `json:"s,omitempty"`
	Time     int64  `json:"t"`
	Returned bool   `json:"back,omitempty"` // the record has been fed again

	earlier uint64 // the number of the record before this one in its chain
}

// newExpiredKeys returns an empty ExpiredKeys for one shard. Its limit is lower in a join with more shards, to
// bound their total memory. The limit affects which late records get a row, so changing it changes what a
// replay decides.
func newExpiredKeys(shards int) ExpiredKeys {
	return ExpiredKeys{Forgotten: clock.Empty(), limit: uint64(min(max(1<<17/max(shards, 1), 512), 1<<14))}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is a hash that is the same in every process, unlike [HashOf].
func Checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// Add remembers a record that has expired.
func (x *ExpiredKeys) Add(key []byte, source uint8, t int64) {
	gone := expiredRecord{Key: Checksum(key), Source: source, Time: t}
	if x.Count < x.limit {
		x.Recent = append(x.Recent, gone)
	} else {
		oldest := &x.Recent[x.Count%x.limit]
		if !oldest.Returned {
			x.Forgotten.Cover(oldest.Time, oldest.Time)
		}
		*oldest = gone
	}
	x.Count++
	x.link(x.Count)
}

// Has reports whether a record of a key and source, with a time in a span, is known to have expired.
func (x *ExpiredKeys) Has(key []byte, source int, span clock.Span) bool {
	return x.find(key, source, span) != nil
}

// NoteReturn says that a record which may have expired is waiting again.
func (x *ExpiredKeys) NoteReturn(key []byte, source int, t int64) {
	if gone := x.find(key, source, clock.Around(t, 0)); gone != nil {
		gone.Returned = true
	}
}

func (x *ExpiredKeys) find(key []byte, source int, span clock.Span) *expiredRecord {
	if x.latest == nil {
		return nil
	}
	sum := Checksum(key)
	for n := x.latest[uint64(sum)%x.limit]; n > x.Count-uint64(len(x.Recent)); {
		gone := &x.Recent[(n-1)%x.limit]
		if gone.Key == sum && int(gone.Source) == source && !gone.Returned && span.Has(gone.Time) {
			return gone
		}
		n = gone.earlier
	}
	return nil
}

// link puts the nth record at the head of its key's chain.
func (x *ExpiredKeys) link(n uint64) {
	if x.latest == nil {
		x.latest = make([]uint64, x.limit)
	}
	gone := &x.Recent[(n-1)%x.limit]
	head := &x.latest[uint64(gone.Key)%x.limit]
	gone.earlier, *head = *head, n
}

func (x *ExpiredKeys) restore(stored *ExpiredKeys) error {
	if uint64(len(stored.Recent)) != min(stored.Count, x.limit) {
		return frames.ErrMalformed
	}
	x.Recent, x.Count, x.Forgotten = stored.Recent, stored.Count, stored.Forgotten
	for n := x.Count - uint64(len(x.Recent)); n < x.Count; n++ {
		x.link(n + 1)
	}
	return nil
}
