package publish

import "time"

// sighting is what has been seen of a key in one batch.
type sighting struct {
	sources uint64 // one bit each
	time    int64  // of its first record, in Unix nanoseconds
	place   int    // of the last message with the key
	ordered bool   // its records must keep their order
}

// sightings are the sightings of a batch, by a hash of the key. Two keys with the same hash are
// treated as one key, which only keeps more records in order.
type sightings struct {
	places map[uint64]int
	all    []sighting
}

// sight notes a record of a key, and works out whether the key's records must keep their order.
// With match: one, order affects the rows once a source has two records of the key, or once the
// key's records are more than a timeout apart. The result is valid until the next call.
func (s *sightings) sight(hash uint64, source int, at time.Time, timeout time.Duration) *sighting {
	var nanos int64
	if !at.IsZero() {
		nanos = at.UnixNano()
	}
	place, known := s.places[hash]
	if !known {
		if s.places == nil {
			s.places = map[uint64]int{}
		}
		place, s.places[hash], s.all = len(s.all), len(s.all), append(s.all, sighting{time: nanos})
	}
	seen := &s.all[place]
	seen.ordered = seen.ordered || seen.sources&(1<<source) != 0 || time.Duration(nanos-seen.time).Abs() > timeout
	seen.sources |= 1 << source
	return seen
}

// reset keeps the memory, unless that is far more than the batch needed.
func (s *sightings) reset() {
	if len(s.all) < cap(s.all)/4 {
		*s = sightings{}
	}
	clear(s.places)
	s.all = s.all[:0]
}
