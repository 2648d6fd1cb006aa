package dedupe

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// A spilled sighting has its digest as its Key, and its partOf as a uvarint for its Value. Its Due
// is its time and then a count, which keeps the order of sightings that have one time.

// HotSize implements [cold.Hot].
func (m *Memory) HotSize() int64 { return int64(m.hot) * sightingCost }

// Spill implements [cold.Hot].
func (m *Memory) Spill() {
	var due, value []byte
	for source := range m.sources {
		own := &m.sources[source]
		for i := range own.queue {
			s := &own.queue[i]
			m.spilled++
			due, value = cold.AppendTime(cold.AppendTime(due[:0], s.at), m.spilled), binary.AppendUvarint(value[:0], s.partOf)
			own.space.Add(cold.Entry{Key: s.fields[:], Due: due, Value: value})
		}
		if m.Covers(source) {
			own.queue, own.partOf = nil, map[digest]uint64{}
		}
	}
	m.hot, m.cold = 0, m.cold+m.hot
}

func (m *Memory) coldPartOf(source int, fields digest) (partOf uint64, known bool) {
	e, known := m.sources[source].space.Get(fields[:])
	partOf, _ = binary.Uvarint(e.Value)
	return partOf, known
}

func (m *Memory) dropOldestCold(own *sightings) {
	if e, found := own.space.First(); found {
		own.space.Remove(e)
		m.cold--
	}
}

func (m *Memory) countCold() (count int) {
	for source, own := range m.sources {
		if m.Covers(source) {
			count += own.space.Len()
		}
	}
	return count
}
