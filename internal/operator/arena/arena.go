// Package arena keeps very many small blobs cheaply.
package arena

const (
	chunkSize = 64 << 10
	// A larger blob gets a chunk of its own, so that the unused end of a
	// shared chunk stays small.
	largestShared = chunkSize / 8
)

// Arena stores blobs in large chunks, which the garbage collector neither
// counts one by one nor looks inside. A chunk is let go with its last blob.
type Arena struct {
	chunks  []chunk
	vacant  []uint32 // indexes of chunks that were let go
	spare   []byte   // one of their buffers, kept so that steady flow allocates nothing
	current uint32   // the chunk being filled, plus one; zero for none
	live    int      // bytes in blobs
	used    int      // the same, plus freed blobs in chunks that are still held
}

type chunk struct {
	bytes []byte
	live  int
}

// Extent locates a blob. The zero Extent is that of none.
type Extent struct {
	chunk, size uint32
	offset      uint16
}

// Bytes returns a blob, which is valid until it is freed or moved.
func (a *Arena) Bytes(e Extent) []byte {
	return a.chunks[e.chunk].bytes[e.offset:][:e.size]
}

// Put stores head and tail as one blob, which must not be empty.
func (a *Arena) Put(head, tail []byte) Extent {
	size := len(head) + len(tail)
	var index uint32
	if size > largestShared {
		index = a.open(make([]byte, 0, size))
	} else {
		if a.current == 0 || len(a.chunks[a.current-1].bytes)+size > chunkSize {
			if a.spare == nil {
				a.spare = make([]byte, 0, chunkSize)
			}
			a.current, a.spare = a.open(a.spare)+1, nil
		}
		index = a.current - 1
	}
	c := &a.chunks[index]
	e := Extent{chunk: index, size: uint32(size), offset: uint16(len(c.bytes))}
	c.bytes = append(append(c.bytes, head...), tail...)
	c.live += size
	a.live += size
	a.used += size
	return e
}

func (a *Arena) open(buffer []byte) uint32 {
	if last := len(a.vacant) - 1; last >= 0 {
		index := a.vacant[last]
		a.vacant, a.chunks[index].bytes = a.vacant[:last], buffer
		return index
	}
	a.chunks = append(a.chunks, chunk{bytes: buffer})
	return uint32(len(a.chunks) - 1)
}

// Free lets a blob go.
func (a *Arena) Free(e Extent) {
	c := &a.chunks[e.chunk]
	c.live -= int(e.size)
	a.live -= int(e.size)
	switch {
	case c.live == 0:
		if cap(c.bytes) == chunkSize {
			a.spare = c.bytes[:0]
		}
		if a.current == e.chunk+1 {
			a.current = 0
		}
		a.used -= len(c.bytes)
		c.bytes = nil
		a.vacant = append(a.vacant, e.chunk)
	case int(e.offset)+int(e.size) == len(c.bytes):
		// The newest blob, as when a record joins on arrival: take its room back.
		c.bytes = c.bytes[:e.offset]
		a.used -= int(e.size)
	}
}

// Sparse reports whether moving the stranded blobs would free enough to be worth it.
func (a *Arena) Sparse() bool { return a.used > a.live+a.live/2+4*chunkSize }

// Stranded reports whether a blob's chunk has much room that only moving it can give back.
func (a *Arena) Stranded(e Extent) bool {
	c := &a.chunks[e.chunk]
	return c.live < len(c.bytes)-len(c.bytes)/8
}

// Move copies a blob to the chunk being filled.
func (a *Arena) Move(e Extent) Extent {
	moved := a.Put(a.Bytes(e), nil)
	a.Free(e)
	return moved
}

// Footprint returns the bytes that are set aside for blobs, in use or not.
func (a *Arena) Footprint() int {
	bytes := cap(a.spare)
	for _, c := range a.chunks {
		bytes += cap(c.bytes)
	}
	return bytes
}

// Used is a cheaper [Arena.Footprint], which leaves out the room that no blob has had yet.
func (a *Arena) Used() int { return a.used }
