package match

import (
	"crypto/sha256"
	"hash/fnv"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// sightingCost is what a sighting counts against max_waiting. Like recordOverhead, it
// is part of the format.
const sightingCost = 96

// seen is what dedupe remembers. A repeat is not remembered again, so a record that
// never stops coming gets through once in each within.
type seen struct {
	sources []sightings // nil for a join without dedupe
	count   int
	// forgotten counts the sightings that max_waiting has cut short.
	forgotten uint64
}

// sightings are those of one source.
type sightings struct {
	within int64
	queue  []sighting // oldest first
	// partOf finds each in the queue.
	partOf map[identity]uint64
}

// identity is half a SHA-256, so that a long field costs no more than a short one.
type identity [16]byte

type sighting struct {
	identity identity
	at       int64  // in the log's time
	partOf   uint64 // the sum of its [record.PartOfHeader], or zero
}

func newSeen(join *spec.Spec) (s seen) {
	for i, source := range join.Sources {
		if len(source.Dedupe.By) == 0 {
			continue
		}
		if s.sources == nil {
			s.sources = make([]sightings, len(join.Sources))
		}
		s.sources[i] = sightings{within: int64(source.Dedupe.Within), partOf: map[identity]uint64{}}
	}
	return s
}

func (s *seen) cost() int64 { return int64(s.count) * sightingCost }

func (s *seen) dedupes(source int) bool { return s.sources != nil && s.sources[source].partOf != nil }

// repeats reports whether the record just read has been seen, and else remembers it.
func (c *Join) repeats(rec *record.Record, found *record.Reading) bool {
	var whole bool
	if c.text, whole = c.reader.AppendIdentity(c.text[:0]); !whole {
		return false
	}
	sum := sha256.Sum256(c.text)
	if c.fromFiles && c.timed { // its own time is its arrival
		c.passInSteps(found.Time.UnixNano())
	}
	id, partOf := identity(sum[:]), uint64(0)
	if origin := rec.Header.Get(record.PartOfHeader); origin != nil {
		h := fnv.New64a()
		h.Write(origin)
		partOf = h.Sum64()
	}
	if first, known := c.seen.sources[found.Source].partOf[id]; known {
		return partOf == 0 || partOf != first
	}
	c.seen.add(found.Source, sighting{id, c.clock.Log, partOf})
	return false
}

func (s *seen) add(source int, one sighting) {
	own := &s.sources[source]
	own.queue, own.partOf[one.identity] = append(own.queue, one), one.partOf
	s.count++
}

func (s *seen) dropOldest(own *sightings) {
	delete(own.partOf, own.queue[0].identity)
	own.queue = own.queue[1:]
	s.count--
}

func (s *seen) expire(now int64) {
	for i := range s.sources {
		for own := &s.sources[i]; len(own.queue) > 0 && own.queue[0].at+own.within < now; {
			s.dropOldest(own)
		}
	}
}

// forgetBy forgets the oldest sighting if it is no later than a time, and reports whether it has.
func (s *seen) forgetBy(t int64) bool {
	var oldest *sightings
	for i := range s.sources {
		if own := &s.sources[i]; len(own.queue) > 0 && own.queue[0].at <= t {
			oldest, t = own, own.queue[0].at
		}
	}
	if oldest != nil {
		s.dropOldest(oldest)
		s.forgotten++
	}
	return oldest != nil
}
