package retry

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// category is the dead letters of one reason and one source. A run's options choose either all
// of a category or none of it.
type category struct {
	reason record.Reason
	source string
}

// fedLetters records which dead letters have been fed to one shard. For each category it keeps a list of
// sequence ranges (stretches), and not just one position. So a letter that one run skipped can be fed by a
// later run, after the join file has been corrected.
//
// It must be told of each of a category's letters in order, through has, skip or add.
type fedLetters struct {
	fed     map[category][]*stretch // in order
	current map[category]*stretch   // that of the category's previous letter, unless it was skipped
	// room is about how many bytes the stretches may take in a label, and full says that they do.
	room int
	full bool
}

// cursorName is a category's reason and source, and its packed stretches.
const cursorName = "%s %s %s"

// readFedLetters decodes the record of fed letters from the cursors of a shard's last retry bundle. It drops
// the stretches whose letters are all older than firstStamp, the time of the output stream's first message.
func readFedLetters(cursors shardlog.Cursors, firstStamp time.Time, room int) *fedLetters {
	l := &fedLetters{fed: map[category][]*stretch{}, current: map[category]*stretch{}, room: room}
	for name, cursor := range cursors {
		var in category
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

// has reports whether a letter has been fed before. It also merges two neighbouring stretches if no skipped
// letter is left between them.
func (l *fedLetters) has(in category, letter *shardlog.Entry) bool {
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

func (l *fedLetters) skip(in category) { delete(l.current, in) }

// hasRoom reports whether a category's next letter can be recorded as fed, without merging stretches so that a
// skipped letter counts as fed too.
func (l *fedLetters) hasRoom(in category) bool {
	return !l.full || l.current[in] != nil || len(l.fed[in]) == 0
}

// add records a letter as fed. If there is no room for another stretch, it merges the letter's stretch with a
// neighbour, and the skipped letters between the two then count as fed.
func (l *fedLetters) add(in category, letter *shardlog.Entry) {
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

// joinToNext merges a category's ith stretch with the next, and makes the result the current stretch.
func (l *fedLetters) joinToNext(in category, i int) {
	all := l.fed[in]
	all[i].extend(all[i+1].to, all[i+1].latest)
	l.current[in], l.fed[in] = all[i], slices.Delete(all, i+1, i+2)
	l.measure()
}

// insert adds a stretch to a category in order, and returns its index. An existing stretch with the same start
// is replaced, because its letters no longer exist.
func (l *fedLetters) insert(in category, s *stretch) (index int) {
	i, taken := slices.BinarySearchFunc(l.fed[in], s, func(a, b *stretch) int { return cmp.Compare(a.from, b.from) })
	if taken {
		l.fed[in][i] = s
	} else {
		l.fed[in] = slices.Insert(l.fed[in], i, s)
	}
	return i
}
