package reader

import (
	"context"
	"hash/maphash"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/worker/router/keylog"
)

// keysInMemory is how many of a bucket's keys stay in a map, and how many go to the disk at a time.
const keysInMemory = 200_000

// keyState is what is kept of a key's message.
type keyState struct {
	seq uint64
	// expires is when its value goes, in Unix nanoseconds: zero for a marker, and never for no TTL.
	expires int64
}

const never = math.MaxInt64

var subjectSeed = maphash.MakeSeed()

func entryOf(e *shardlog.Entry, maxAge time.Duration) keylog.Entry {
	entry := keylog.Entry{Key: maphash.String(subjectSeed, e.Subject), Seq: e.Seq}
	if !shardlog.IsMarker(e) {
		if entry.Expires = never; lifeOf(e, maxAge) > 0 {
			entry.Expires = e.Stamp.Add(lifeOf(e, maxAge)).UnixNano()
		}
	}
	return entry
}

// lastMessages has the last message of some keys, by the hash of their subjects.
type lastMessages map[uint64]keyState

// note keeps a message, unless its key has a later one.
func (m lastMessages) note(e keylog.Entry) {
	if m[e.Key].seq < e.Seq {
		m[e.Key] = keyState{e.Seq, e.Expires}
	}
}

// read replaces the keys with those in one part of a log.
func (m lastMessages) read(log *keylog.Reader, part int) error {
	clear(m)
	return log.Read(part, m.note)
}

// keySpace says where keys are kept.
type keySpace struct {
	dir      *disk.Dir
	inMemory int
}

func (s keySpace) newLog() *keylog.Log { return keylog.New(s.dir, s.inMemory) }

// keySet has the last message of each key of a bucket. A small bucket's keys are all recent.
// A large bucket's are moved to a log, which may then have several messages of one key.
type keySet struct {
	space   keySpace
	recent  lastMessages
	lasting uint64 // recent keys whose values never expire
	older   *keylog.Log
	// compacted is the length of older when it last had each key once.
	compacted int
}

func newKeySet(space keySpace) *keySet {
	return &keySet{space: space, recent: lastMessages{}, older: space.newLog()}
}

// note keeps a message, unless its key has a later one.
func (s *keySet) note(e keylog.Entry) {
	was := s.recent[e.Key]
	if was.seq >= e.Seq {
		return
	}
	if was.expires == never {
		s.lasting--
	}
	if s.recent[e.Key] = (keyState{e.Seq, e.Expires}); e.Expires == never {
		s.lasting++
	}
	if len(s.recent) > s.space.inMemory {
		s.moveToLog()
	}
}

func (s *keySet) moveToLog() {
	for key, state := range s.recent {
		s.older.Add(keylog.Entry{Key: key, Seq: state.seq, Expires: state.expires})
	}
	clear(s.recent)
	s.lasting = 0
}

// isLarge reports whether it takes a read of the log to count the keys.
func (s *keySet) isLarge() bool { return s.older.Len() > 0 }

// all returns a reader of every key. The set is large from then on, until it is rewritten.
func (s *keySet) all() *keylog.Reader {
	s.moveToLog()
	return s.older.Reader()
}

// isBloated reports whether most of the log is superseded, in a bucket of so many keys.
func (s *keySet) isBloated(keys uint64) bool {
	return s.older.Len() > 3*max(int(keys), s.compacted, s.space.inMemory)
}

// rewrite leaves each key once. It passes the keys, a part at a time, to edit, which may change them.
func (s *keySet) rewrite(edit func(part int, keys lastMessages) error) error {
	next, log, keys := newKeySet(s.space), s.all(), lastMessages{}
	for part := range keylog.Parts {
		err := keys.read(log, part)
		if err == nil {
			err = edit(part, keys)
		}
		if err != nil {
			next.close()
			return err
		}
		for key, state := range keys {
			next.note(keylog.Entry{Key: key, Seq: state.seq, Expires: state.expires})
		}
	}
	s.close()
	*s, s.compacted = *next, next.older.Len()
	return nil
}

func (s *keySet) close() { s.older.Close() }

// distinctKeys counts the keys in a log.
func distinctKeys(ctx context.Context, log *keylog.Reader) (count uint64, _ error) {
	keys := lastMessages{}
	for part := 0; part < keylog.Parts && ctx.Err() == nil; part++ {
		if err := keys.read(log, part); err != nil {
			return 0, err
		}
		count += uint64(len(keys))
	}
	return count, ctx.Err()
}
