package segment

import "encoding/binary"

// A segment's filter is a Bloom filter in blocks of 256 bits, of which a key sets one bit in each
// 32. So asking for a key reads one line of the processor's cache, and one page of the file.
// With 14 bits a key, about 1 in 400 absent keys passes.
const (
	bitsPerKey    = 14
	blockSize     = 32
	blocksPerPage = 128
	pageSize      = blockSize * blocksPerPage
)

func blocksFor(keys int) int { return keys*bitsPerKey/(8*blockSize) + 1 }

// blockOf uses the hash's high bits, by which entries are sorted, so a writer fills the blocks in order.
func blockOf(hash uint64, blocks int) int { return int(hash >> 32 * uint64(blocks) >> 32) }

// pattern is the bits of a key in its block.
type pattern [blockSize / 8]uint64

func patternOf(hash uint64) (p pattern) {
	bits := uint64(uint32(hash)) * 0x9e3779b97f4a7c15 >> 24
	for i := range p {
		p[i], bits = 1<<(bits&31)|1<<(32+bits>>5&31), bits>>10
	}
	return p
}

func (p *pattern) addTo(block []byte) {
	for i, bits := range p {
		binary.LittleEndian.PutUint64(block[8*i:], binary.LittleEndian.Uint64(block[8*i:])|bits)
	}
}

func (p *pattern) isIn(block []byte) bool {
	var lacking uint64
	for i, bits := range p {
		lacking |= bits &^ binary.LittleEndian.Uint64(block[8*i:])
	}
	return lacking == 0
}

// Probe is a search for a key's entries, made ready once for all the segments.
type Probe struct {
	from    Key
	prefix  int // the length of the part of from that all the key's entries have
	hash    uint64
	pattern pattern
	warmed  byte // keeps the compiler from leaving out the read in [Segment.Warm]
}

// Reset makes the probe one for a key's entries from a sub on.
func (p *Probe) Reset(key, sub []byte) {
	p.from = AppendKey(p.from[:0], key, sub)
	p.prefix, p.hash = len(p.from)-len(sub), p.from.hash()
	p.pattern = patternOf(p.hash)
}
