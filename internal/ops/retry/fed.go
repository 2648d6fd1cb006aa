package retry

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// lane is the letters that a run's options choose either all or none of.
type lane struct {
	reason record.Reason
	source string
}

// fedLetters says which letters have been fed to one shard. It keeps stretches, and
// not one cursor a lane, so that letters which could not help in one run can be
// fed in a later one, when the join file has been corrected.
//
// It must be told of each of a lane's letters in order, through has, skip or add.
type fedLetters struct {
	fed     map[lane][]*stretch // in order
	current map[lane]*stretch   // that of the lane's previous letter, unless it was skipped
	// room is about how many bytes the stretches may take in a label, and full says that they do.
	room int
	full bool
}

// cursorName is a lane's reason and source, and its packed stretches.
const cursorName = "%s %s %s"

// readFedLetters forgets the stretches from before the output stream's first message.
func readFedLetters(cursors shardlog.Cursors, firstStamp time.Time, room int) *fedLetters {
	l := &fedLetters{fed: map[lane][]*stretch{}, current: map[lane]*stretch{}, room: room}
	for name, cursor := range cursors {
		var in lane
		var text string
		if _, err := fmt.Sscanf(name, cursorName, &in.reason, &in.source, &text); err != nil {
			continue
		}
		stretches, ok := singleStretch(text, cursor)
		if !ok {
			stretches, ok = unpackStretches(text)
		}
		for _, s := range stretches {
			if ok && !s.latest.Before(firstStamp) {
				l.insert(in, s)
			}
		}
	}
	l.measure()
	return l
}

func (l *fedLetters) cursors() shardlog.Cursors {
	cursors := shardlog.Cursors{}
	for in, stretches := range l.fed {
		cursors[fmt.Sprintf(cursorName, in.reason, in.source, packStretches(stretches))] = shardlog.Cursor{}
	}
	return cursors
}

func (l *fedLetters) measure() {
	size := 0
	for _, stretches := range l.fed {
		size += len(packStretches(stretches))
	}
	l.full = size >= l.room
}

// has also joins two stretches that no skipped letter parts any more.
func (l *fedLetters) has(in lane, letter *shardlog.Entry) bool {
	covers := func(s *stretch) bool {
		return s.from <= letter.Seq && letter.Seq < s.to && !letter.Stamp.After(s.latest)
	}
	previous := l.current[in]
	if previous != nil && covers(previous) {
		return true
	}
	i := slices.IndexFunc(l.fed[in], covers)
	switch {
	case i < 0:
		return false
	case i > 0 && l.fed[in][i-1] == previous:
		l.joinToNext(in, i-1)
	default:
		l.current[in] = l.fed[in][i]
	}
	return true
}

func (l *fedLetters) skip(in lane) { delete(l.current, in) }

// hasRoom reports whether a lane's next letter can be added without abandoning a skipped one.
func (l *fedLetters) hasRoom(in lane) bool {
	return !l.full || l.current[in] != nil || len(l.fed[in]) == 0
}

// add, where there is no room, joins the letter's stretch to a neighbour. The skipped
// letters between the two then count as fed.
func (l *fedLetters) add(in lane, letter *shardlog.Entry) {
	if s := l.current[in]; s != nil {
		s.extend(letter.Seq+1, letter.Stamp)
		return
	}
	room := l.hasRoom(in)
	l.current[in] = &stretch{letter.Seq, letter.Seq + 1, letter.Stamp}
	if i := l.insert(in, l.current[in]); room || len(l.fed[in]) == 1 {
		l.measure()
	} else {
		l.joinToNext(in, max(i-1, 0))
	}
}

// joinToNext makes one stretch of a lane's ith and the next, and that the current one.
func (l *fedLetters) joinToNext(in lane, i int) {
	all := l.fed[in]
	all[i].extend(all[i+1].to, all[i+1].latest)
	l.current[in], l.fed[in] = all[i], slices.Delete(all, i+1, i+2)
	l.measure()
}

// insert replaces a stretch that starts at the same place: its letters are gone.
func (l *fedLetters) insert(in lane, s *stretch) (index int) {
	i, taken := slices.BinarySearchFunc(l.fed[in], s, func(a, b *stretch) int { return cmp.Compare(a.from, b.from) })
	if taken {
		l.fed[in][i] = s
	} else {
		l.fed[in] = slices.Insert(l.fed[in], i, s)
	}
	return i
}
