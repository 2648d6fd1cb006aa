package ingest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/lanrat/extsort"
)

// The sorting library limits its memory by the number of items and not by their size, so each
// record is sorted as pieces of limited size. A piece is a key that sorts as text, followed by part
// of the record's data.
const (
	// These are the offsets in a piece. The key holds the time, the file's index, a serial number,
	// the line, and how many of the record's bytes are in later pieces.
	placeAt, serialAt, lineAt, restAt, dataAt = 8, 12, 20, 28, 32

	pieceData   = 256
	chunkPieces = 32 << 10 // sorted in memory at a time
	signBit     = 1 << 63
)

// A sorter sorts entries by time, then by file, then as they were added. What does
// not fit in memory goes to a temporary file that has no name, and so cannot be
// left behind.
type sorter struct {
	bytes  atomic.Int64 // of the records added
	pieces atomic.Uint64
	chunk  uint64
	dir    scratchDir

	in     chan string
	out    <-chan string
	ended  chan struct{} // closed once no more is taken in
	result func() error  // waits for the end
	cancel func()
	data   []byte
}

func startSorter(ctx context.Context, chunk int, dir scratchDir) *sorter {
	s := &sorter{chunk: uint64(chunk), dir: dir, in: make(chan string, 1024), ended: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(ctx)
	library, out, failure := extsort.Strings(s.in, &extsort.Config{ChunkSize: chunk, NumWorkers: 1, SortedChanBuffSize: 1024, TempFilesDir: dir.path()})
	s.out, s.result = out, sync.OnceValue(func() error {
		err := <-failure
		if err != nil && ctx.Err() == nil {
			return s.explain(err)
		}
		return err
	})
	go func() {
		defer close(s.ended)
		library.Sort(ctx)
	}()
	return s
}

func (s *sorter) explain(err error) error {
	return fmt.Errorf("cannot sort the files by time in the temporary directory %s: %w: set %s to one with room for their records, or keep their order with --no-sort",
		s.dir.path(), err, s.dir.setting())
}

// add adds an entry from the file with the index place. It is safe for concurrent use.
func (s *sorter) add(place int, e entry) error {
	s.bytes.Add(int64(len(e.data)))
	var piece [dataAt + pieceData]byte
	binary.BigEndian.PutUint64(piece[:], uint64(e.time)^signBit)
	binary.BigEndian.PutUint32(piece[placeAt:], uint32(place))
	binary.BigEndian.PutUint64(piece[lineAt:], uint64(e.line))
	for rest := e.data; len(rest) > 0; {
		serial := s.pieces.Add(1)
		if serial == s.chunk+1 { // the library would make a missing directory, and leave it
			if _, err := os.Stat(s.dir.path()); err != nil {
				return s.explain(err)
			}
		}
		n := copy(piece[dataAt:], rest)
		rest = rest[n:]
		binary.BigEndian.PutUint64(piece[serialAt:], serial)
		binary.BigEndian.PutUint32(piece[restAt:], uint32(len(rest)))
		select {
		case s.in <- string(piece[:dataAt+n]):
		case <-s.ended:
			return s.result()
		}
	}
	return nil
}

// seal must follow the last add, and precede next.
func (s *sorter) seal() { close(s.in) }

// next returns the next entry, which is valid until the next call, or io.EOF.
func (s *sorter) next() (place int, e entry, err error) {
	s.data = s.data[:0]
	for piece := range s.out {
		s.data = append(s.data, piece[dataAt:]...)
		if key := []byte(piece[:dataAt]); binary.BigEndian.Uint32(key[restAt:]) == 0 {
			e = entry{time: int64(binary.BigEndian.Uint64(key) ^ signBit), line: int(binary.BigEndian.Uint64(key[lineAt:])), data: s.data}
			return int(binary.BigEndian.Uint32(key[placeAt:])), e, nil
		}
	}
	if err := s.result(); err != nil {
		return 0, e, err
	}
	return 0, e, io.EOF
}

// close returns once the temporary file is gone.
func (s *sorter) close() {
	s.cancel()
	_ = s.result() // add or next has returned any failure
}
