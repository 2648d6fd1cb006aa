package retry

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// lane is the letters that a run's options choose either all or none of.
type lane struct {
	reason record.Reason
	source string
}

// stretch is a lane's letters from one sequence of the output stream up to, but
// not including, another.
type stretch struct {
	from, to uint64
	// latest is the latest stamp among them. A later letter with one of their
	// sequences is from a stream that was made anew, or that lost its end.
	latest time.Time
}

func (s *stretch) extend(to uint64, stamp time.Time) {
	if s.to = max(s.to, to); stamp.After(s.latest) {
		s.latest = stamp
	}
}

// fedLetters says which letters have been fed to one shard. It keeps stretches, and
// not one cursor a lane, so that letters which could not help in one run can be
// fed in a later one, when the join file has been corrected.
//
// It must be told of each of a lane's letters in order, through has, skip or add.
type fedLetters struct {
	fed     map[lane][]*stretch // in order
	current map[lane]*stretch   // that of the lane's previous letter, unless it was skipped
	// most is the stretches that a lane may have. Past it the last two become
	// one, and the letters between them count as fed.
	most int
}

// cursorName is a stretch's reason, source and first sequence.
const cursorName = "%s %s %d"

// readFedLetters forgets the stretches from before the output stream's first message.
func readFedLetters(cursors shardlog.Cursors, firstStamp time.Time, most int) *fedLetters {
	l := &fedLetters{fed: map[lane][]*stretch{}, current: map[lane]*stretch{}, most: most}
	for name, cursor := range cursors {
		var in lane
		s := &stretch{to: cursor.Seq, latest: cursor.Time}
		if _, err := fmt.Sscanf(name, cursorName, &in.reason, &in.source, &s.from); err == nil && !s.latest.Before(firstStamp) {
			l.insert(in, s)
		}
	}
	return l
}

func (l *fedLetters) cursors() shardlog.Cursors {
	cursors := shardlog.Cursors{}
	for in, stretches := range l.fed {
		for _, s := range stretches {
			cursors[fmt.Sprintf(cursorName, in.reason, in.source, s.from)] = shardlog.Cursor{Seq: s.to, Time: s.latest.UTC()}
		}
	}
	return cursors
}

func (l *fedLetters) has(in lane, letter *shardlog.Entry) bool {
	for _, s := range l.fed[in] {
		if s.from <= letter.Seq && letter.Seq < s.to && !letter.Stamp.After(s.latest) {
			l.current[in] = s
			return true
		}
	}
	return false
}

func (l *fedLetters) skip(in lane) { delete(l.current, in) }

func (l *fedLetters) add(in lane, letter *shardlog.Entry) {
	if l.current[in] == nil {
		l.current[in] = l.insert(in, &stretch{from: letter.Seq})
	}
	l.current[in].extend(letter.Seq+1, letter.Stamp)

	if all := l.fed[in]; len(all) > l.most {
		kept, last := all[len(all)-2], all[len(all)-1]
		kept.extend(last.to, last.latest)
		if l.fed[in] = all[:len(all)-1]; l.current[in] == last {
			l.current[in] = kept
		}
	}
}

// insert replaces a stretch that starts at the same place: its letters are gone.
func (l *fedLetters) insert(in lane, s *stretch) *stretch {
	i, taken := slices.BinarySearchFunc(l.fed[in], s, func(a, b *stretch) int { return cmp.Compare(a.from, b.from) })
	if taken {
		l.fed[in][i] = s
	} else {
		l.fed[in] = slices.Insert(l.fed[in], i, s)
	}
	return s
}
