package match

import "hash/crc32"

// departed remembers the last records that expired, so that a late record is not given
// a row with nulls, or with half its partners, when the others were here and have gone.
// It has a limit, past which it knows only the span of their times. So it may doubt a
// row that is true, and never vouches for one that is false.
type departed struct {
	// Recent is a ring, in which the nth departure is at n modulo the limit.
	Recent    []departure `json:"recent,omitempty"`
	Count     uint64      `json:"count"`
	Forgotten period      `json:"forgotten"`

	// tooLate counts the records that have arrived after a partner departed. It is not stored.
	tooLate uint64

	limit  uint64
	latest []uint64 // by key modulo the limit: the number of its last departure, from 1
}

type departure struct {
	Key    uint32 `json:"k"`
	Source uint8  `json:"s,omitempty"`
	Time   int64  `json:"t"`
	Back   bool   `json:"back,omitempty"` // the record has come again

	earlier uint64 // like latest
}

// period is a window that is stored.
type period struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (s period) meets(w window) bool { return s.From <= w.to && w.from <= s.To }

func (s *period) cover(from, to int64) { s.From, s.To = min(s.From, from), max(s.To, to) }

// newDeparted limits what all of a join's shards remember together. The limit decides
// which rows are doubted, so it is part of the format.
func newDeparted(shards int) departed {
	return departed{Forgotten: period{forever, never}, limit: uint64(min(max(1<<17/max(shards, 1), 512), 1<<14))}
}

func keySum(key []byte) uint32 { return crc32.Checksum(key, castagnoli) }

func (d *departed) add(gone departure) {
	if d.Count < d.limit {
		d.Recent = append(d.Recent, gone)
	} else {
		oldest := &d.Recent[d.Count%d.limit]
		if !oldest.Back {
			d.Forgotten.cover(oldest.Time, oldest.Time)
		}
		*oldest = gone
	}
	d.Count++
	d.link(d.Count)
}

// link puts the nth departure at the head of its key's chain.
func (d *departed) link(n uint64) {
	if d.latest == nil {
		d.latest = make([]uint64, d.limit)
	}
	gone := &d.Recent[(n-1)%d.limit]
	head := &d.latest[uint64(gone.Key)%d.limit]
	gone.earlier, *head = *head, n
}

// restore takes over what a snapshot had.
func (d *departed) restore(stored *departed) error {
	if uint64(len(stored.Recent)) != min(stored.Count, d.limit) {
		return errMalformed
	}
	d.Recent, d.Count, d.Forgotten = stored.Recent, stored.Count, stored.Forgotten
	for n := d.Count - uint64(len(d.Recent)); n < d.Count; n++ {
		d.link(n + 1)
	}
	return nil
}

// find returns the last departure of a key and source in a window, or nil.
func (d *departed) find(key uint32, source int, w window) *departure {
	if d.latest == nil {
		return nil
	}
	for n := d.latest[uint64(key)%d.limit]; n > d.Count-uint64(len(d.Recent)); {
		gone := &d.Recent[(n-1)%d.limit]
		if gone.Key == key && int(gone.Source) == source && !gone.Back && w.has(gone.Time) {
			return gone
		}
		n = gone.earlier
	}
	return nil
}
