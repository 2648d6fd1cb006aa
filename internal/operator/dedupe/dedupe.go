// Package dedupe remembers the records that a shard has seen, so that a source with dedupe
// can leave out repeats.
package dedupe

import (
	"crypto/sha256"
	"hash/fnv"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// sightingCost is what a sighting counts against max_waiting. It decides what is forgotten
// early, so it is part of the stored format.
const sightingCost = 96

// Memory remembers each record that dedupe let through (a sighting), for as long as the source's dedupe.within
// setting says. A repeat does not renew the sighting, so a record that keeps coming gets through once in each
// such period.
type Memory struct {
	sources   []sightings // nil for a join without dedupe
	store     cold.Store
	hot, cold int   // how many sightings each part has
	spilled   int64 // how many sightings have ever spilled
	forgotten uint64
	text      []byte // scratch
}

// sightings are those of one source. The ones that have spilled are older than those in the queue.
type sightings struct {
	within int64
	space  cold.Space
	queue  []sighting // oldest first
	// partOf maps the digest of each sighting in the queue to its Identity.partOf. It is nil for a source
	// without dedupe.
	partOf map[digest]uint64
}

// digest is half a SHA-256, so that a long field costs no more than a short one.
type digest [16]byte

// Identity is what dedupe compares of a record.
type Identity struct {
	fields digest // of the fields that dedupe names
	// partOf is a hash of the record's [record.PartOfHeader], or zero. Records that are parts of
	// one message do not repeat each other.
	partOf uint64
}

type sighting struct {
	Identity
	at int64 // in log time
}

// New returns a Memory for a join's sources. It is empty, or else awaits [Memory.Restore] or [Memory.TakeOver].
func New(join *spec.Spec, store cold.Store) *Memory {
	m := &Memory{store: store}
	for i, source := range join.Sources {
		if len(source.Dedupe.By) == 0 {
			continue
		}
		if m.sources == nil {
			m.sources = make([]sightings, len(join.Sources))
		}
		m.sources[i] = sightings{within: int64(source.Dedupe.Within), space: store.Space("dedupe/" + source.Name), partOf: map[digest]uint64{}}
	}
	return m
}

// Covers reports whether a source has dedupe.
func (m *Memory) Covers(source int) bool { return m.sources != nil && m.sources[source].partOf != nil }

// Identify returns the identity of the record that the reader has just read. A record that
// lacks one of dedupe's fields has none, and is never a repeat.
func (m *Memory) Identify(reader *record.Reader, rec *record.Record) (id Identity, ok bool) {
	if m.text, ok = reader.AppendIdentity(m.text[:0]); !ok {
		return id, false
	}
	sum := sha256.Sum256(m.text)
	id.fields = digest(sum[:])
	if message := rec.Header.Get(record.PartOfHeader); message != nil {
		h := fnv.New64a()
		h.Write(message)
		id.partOf = h.Sum64()
	}
	return id, true
}

// Repeats reports whether a record is a repeat. A new record is remembered from a log time on.
func (m *Memory) Repeats(source int, id Identity, now int64) bool {
	first, known := m.sources[source].partOf[id.fields]
	if !known && m.cold > 0 {
		first, known = m.coldPartOf(source, id.fields)
	}
	if known {
		return id.partOf == 0 || id.partOf != first
	}
	m.add(source, sighting{id, now})
	return false
}

func (m *Memory) add(source int, s sighting) {
	own := &m.sources[source]
	own.queue, own.partOf[s.fields] = append(own.queue, s), s.partOf
	m.hot++
}

// oldest returns the time of a source's oldest sighting. It finds none if that is in a cold part that has failed.
func (m *Memory) oldest(own *sightings) (at int64, found bool) {
	if m.cold > 0 && own.space != nil && own.space.Len() > 0 {
		if due := own.space.FirstDue(); due != nil {
			return cold.Time(due), true
		}
		return 0, false
	}
	if len(own.queue) == 0 {
		return 0, false
	}
	return own.queue[0].at, true
}

func (m *Memory) dropOldest(own *sightings) {
	if m.cold > 0 && own.space.Len() > 0 {
		m.dropOldestCold(own)
		return
	}
	delete(own.partOf, own.queue[0].fields)
	own.queue = own.queue[1:]
	m.hot--
}

// Expire forgets the sightings whose within is over at a log time.
func (m *Memory) Expire(now int64) {
	for i := range m.sources {
		own := &m.sources[i]
		for at, found := m.oldest(own); found && at+own.within < now; at, found = m.oldest(own) {
			m.dropOldest(own)
		}
	}
}

// ForgetOldest makes room by forgetting the oldest sighting early, unless that sighting is
// later than a log time. It reports whether it has forgotten one.
func (m *Memory) ForgetOldest(by int64) bool {
	var oldest *sightings
	for i := range m.sources {
		if at, found := m.oldest(&m.sources[i]); found && at <= by {
			oldest, by = &m.sources[i], at
		}
	}
	if oldest != nil {
		m.dropOldest(oldest)
		m.forgotten++
	}
	return oldest != nil
}

// Forgotten counts the sightings that [Memory.ForgetOldest] has forgotten.
func (m *Memory) Forgotten() uint64 { return m.forgotten }

// Cost is what the sightings count against max_waiting.
func (m *Memory) Cost() int64 { return int64(m.hot+m.cold) * sightingCost }
