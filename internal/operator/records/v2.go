package records

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/version"
)

// byV2 reports whether the records are those of a replay of version 2 or earlier. In those versions, a record's
// computed fields counted against max_waiting, and a shard remembered only its last expired records.
func (c *Codec) byV2() bool { return c.reader.Rules().UpTo(version.Second) }

// expiredRing is the [Remembered] of version 2. Snapshots store the exported fields.
type expiredRing struct {
	// Recent is a ring, in which the nth record is at n modulo the limit.
	Recent []expiredRecord `json:"recent,omitempty"`
	Count  uint64          `json:"count"`
	// Dropped covers the times of the expired records that are not in Recent.
	Dropped clock.Span `json:"forgotten"`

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

func newExpiredRing(shards int) *expiredRing {
	return &expiredRing{Dropped: clock.Empty(), limit: uint64(min(max(1<<17/max(shards, 1), 512), 1<<14))}
}

func (x *expiredRing) Forgotten() *clock.Span { return &x.Dropped }

func (x *expiredRing) Add(key []byte, rec *Slot) {
	gone := expiredRecord{Key: Checksum(key), Source: rec.Source, Time: rec.Time}
	if x.Count < x.limit {
		x.Recent = append(x.Recent, gone)
	} else {
		oldest := &x.Recent[x.Count%x.limit]
		if !oldest.Returned {
			x.Dropped.Cover(oldest.Time, oldest.Time)
		}
		*oldest = gone
	}
	x.Count++
	x.link(x.Count)
}

func (x *expiredRing) Has(key []byte, source int, span clock.Span) bool {
	return x.find(key, source, span) != nil
}

func (x *expiredRing) NoteReturn(key []byte, source int, t int64) {
	if gone := x.find(key, source, clock.Around(t, 0)); gone != nil {
		gone.Returned = true
	}
}

func (x *expiredRing) find(key []byte, source int, span clock.Span) *expiredRecord {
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
func (x *expiredRing) link(n uint64) {
	if x.latest == nil {
		x.latest = make([]uint64, x.limit)
	}
	gone := &x.Recent[(n-1)%x.limit]
	head := &x.latest[uint64(gone.Key)%x.limit]
	gone.earlier, *head = *head, n
}

func (x *expiredRing) restore(stored *expiredRing) error {
	if uint64(len(stored.Recent)) != min(stored.Count, x.limit) {
		return frames.ErrMalformed
	}
	x.Recent, x.Count, x.Dropped = stored.Recent, stored.Count, stored.Dropped
	for n := x.Count - uint64(len(x.Recent)); n < x.Count; n++ {
		x.link(n + 1)
	}
	return nil
}

// stored returns the ring for a snapshot's header, or nil while there is nothing in it.
func (x *expiredRing) stored() *expiredRing {
	if x == nil || x.Count == 0 && x.Dropped == clock.Empty() {
		return nil
	}
	return x
}

// takeOverRing carries on the ring of a Waiting that replays version 2. Today's rules know keys by
// another hash, so they keep only the span of the ring's times.
func (w *Waiting) takeOverRing(from *expiredRing) {
	if w.ring != nil {
		*w.ring = *from
		return
	}
	span := w.Expired.Forgotten()
	span.Cover(from.Dropped.From, from.Dropped.To)
	for _, gone := range from.Recent {
		if !gone.Returned {
			span.Cover(gone.Time, gone.Time)
		}
	}
}
