package dedupe

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
)

// A sighting's frame has its source as a byte, its digest, its time and its partOf.
const frameSize = 1 + len(digest{}) + 8 + 8

var le = binary.LittleEndian

// MemoryHeader is what a snapshot's header says of a [Memory].
type MemoryHeader struct {
	Sightings int    `json:"sightings,omitempty"`
	Forgotten uint64 `json:"forgotten,omitempty"`
	Spilled   int64  `json:"sightings_spilled,omitempty"`
}

// Header describes the frames that Save writes.
func (m *Memory) Header() MemoryHeader { return MemoryHeader{m.hot, m.forgotten, m.spilled} }

// Save writes a frame for each sighting that is in memory.
func (m *Memory) Save(w *frames.Writer) error {
	var body []byte
	for source, own := range m.sources {
		for _, s := range own.queue {
			body = append(append(body[:0], byte(source)), s.fields[:]...)
			body = le.AppendUint64(le.AppendUint64(body, uint64(s.at)), s.partOf)
			if err := w.Write(body); err != nil {
				return err
			}
		}
	}
	return nil
}

// Restore fills an empty Memory with what Save wrote.
func (m *Memory) Restore(header MemoryHeader, r *frames.Reader) error {
	m.forgotten, m.spilled, m.cold = header.Forgotten, header.Spilled, m.countCold()
	return r.Each("sighting", header.Sightings, cold.Fitting(m.store, m, func(b []byte) error {
		if len(b) != frameSize || int(b[0]) >= len(m.sources) || !m.Covers(int(b[0])) {
			return frames.ErrMalformed
		}
		m.add(int(b[0]), sighting{Identity{digest(b[1:]), le.Uint64(b[25:])}, int64(le.Uint64(b[17:]))})
		return nil
	}))
}

// TakeOver fills an empty Memory from one that had other settings. It leaves out the sources
// that have dedupe no longer.
func (m *Memory) TakeOver(from *Memory) {
	m.forgotten, m.spilled, m.cold = from.forgotten, from.spilled, m.countCold()
	for source, own := range from.sources {
		if m.Covers(source) {
			for _, s := range own.queue {
				m.add(source, s)
			}
		} else if from.Covers(source) {
			own.space.Clear()
		}
	}
}
