package router

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// This is when changes that a bucket has lost unread make rows wrong. A value that was
// overwritten does not, since rows see the newer one, unless the table is a history. One
// that has expired does.

// accountForBucket counts such changes from one sequence up to, but not including, another.
func (s *sourceReader) accountForBucket(ctx context.Context, from, to uint64) error {
	if from = max(from, s.cursor.Loaded+1); from >= to {
		return nil // what a load does not find was gone before the table began
	}
	if !s.mendsByReload() {
		s.report(to-from, 0, from, to)
		return nil
	}
	if err := s.freshen(ctx); err != nil {
		return err
	}
	s.reportExpired(from, to)
	return nil
}

// reportExpired counts as unsure the lost changes that may have been values whose TTL ran out.
func (s *sourceReader) reportExpired(from, to uint64) {
	switch unread := s.unreadFor(); {
	case s.cursor.Life > 0 && unread > s.cursor.Life:
	case s.extent.MaxAge > 0 && unread > s.extent.MaxAge:
		to = min(to, s.extent.First) // the oldest go first
	default:
		return
	}
	if from < to {
		s.report(0, to-from, from, to)
	}
}

func (s *sourceReader) noteLife(life time.Duration) {
	if life > 0 && (s.cursor.Life == 0 || life < s.cursor.Life) {
		s.cursor.Life = life
	}
}

// noteChange takes in a bucket's change that has become the head.
func (s *sourceReader) noteChange(ctx context.Context) (err error) {
	s.table.census.note(stateOf(s.head, s.extent.MaxAge))
	if !shardlog.IsMarker(s.head) {
		s.noteLife(lifeOf(s.head, 0))
	}
	s.table.afterGap, err = s.followsGap(ctx)
	return err
}

// followsGap reports whether versions of the head's key may have been lost just before it. A
// lost change leaves no key behind, so that holds for each key that has changed since the
// loss, and has as many messages as the bucket keeps.
func (s *sourceReader) followsGap(ctx context.Context) (bool, error) {
	t := s.table
	switch {
	case s.mendsByReload() || s.loading() || !s.readsAhead() || s.extent.History == 0 || t.changed[s.head.Subject]:
		return false, nil
	case s.extent.History == 1:
		return true, nil
	case t.changed == nil:
		t.changed = map[string]bool{}
	}
	t.changed[s.head.Subject] = true
	kept, err := s.stream.Count(ctx, s.head.Subject)
	return kept >= uint64(s.extent.History), err
}
