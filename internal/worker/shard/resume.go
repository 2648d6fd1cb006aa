package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// repair is the work of getting a shard past damage.
type repair struct {
	Shard
	mark   *mark.Mark // the one to commit
	losses []string
}

// Resume saves what it can of a damaged shard, so that an owner can go on, and
// returns a sentence for each loss. If nothing was lost, it makes no commit.
func (s Shard) Resume(ctx context.Context, out commit.Output) (losses []string, err error) {
	whole, done := s.whole()
	defer done()
	work := &repair{Shard: whole}
	previous, err := work.run(ctx)
	if err != nil || work.mark == nil {
		return nil, err
	}
	if len(work.losses) > 0 {
		if err = work.forgetTorn(ctx, out, previous); err == nil {
			_, err = out.Commit(ctx, nil, []output.Claim{{Shard: s.Number, Previous: previous, Mark: work.mark}})
		}
		if errors.Is(err, natsx.ErrConflict) {
			err = errors.New("a worker committed to the shard meanwhile, so nothing was changed: try again once it has stopped on the damage")
		}
	}
	if err == nil {
		err = s.Storage.SetState(ctx, "")
	}
	return work.losses, err
}

// run works out s.mark, and returns the sequence of the mark that it replaces.
func (s *repair) run(ctx context.Context) (previous uint64, err error) {
	committed, previous, err := s.stored().Committed(ctx)
	if damage, damaged := errors.AsType[*replay.Damage](err); damaged {
		committed, err = s.markFromSnapshot(ctx, damage)
	}
	if committed == nil {
		return 0, err
	}
	s.mark = firstMarkAfter(committed)

	p, err := s.stored().PlayUpTo(ctx, committed, committed.LastBegun())
	p.Close()
	if damage, damaged := errors.AsType[*replay.Damage](err); damaged {
		err = s.rebuild(ctx, damage)
	}
	if err != nil {
		return 0, err
	}
	return previous, s.acceptGaps(ctx)
}

// forgetTorn clears the mark's record of rows that a torn batch left in the output, and reports that they may
// be repeated. An owner normally skips that many rows, but after a repair the shard's next rows may be
// different rows.
func (s *repair) forgetTorn(ctx context.Context, out commit.Output, previous uint64) (err error) {
	torn := s.mark.Torn.At(previous)
	if s.mark.Torn = (mark.Torn{}); previous > 0 {
		err = out.CountTorn(ctx, s.Number, &torn)
	}
	if torn.Count() > 0 {
		s.reportLoss(fmt.Sprintf("%d rows and dead letters, which were stored by a commit that was cut short, may be made a second time", torn.Count()))
	}
	return err
}

func (s *repair) reportLoss(sentence string) { s.losses = append(s.losses, sentence) }

// markFromSnapshot goes back to the newest snapshot that can be read.
func (s *repair) markFromSnapshot(ctx context.Context, cause *replay.Damage) (*mark.Mark, error) {
	stored, err := s.Storage.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	found := mark.Blank(s.Spec)
	for _, name := range slices.Backward(stored) {
		at, err := s.stored().SnapshotMark(ctx, name)
		if err == nil {
			found, at.Snapshot = at, mark.Snapshot{Name: name, Seq: at.Seq}
			break
		} else if !replay.IsDamage(err) {
			return nil, err
		}
	}
	if len(stored) > 0 {
		found.Epoch = names.SnapshotEpoch(stored[len(stored)-1]) // so that new names sort after it
	}
	s.reportLoss(fmt.Sprintf("%s. Rows and dead letters of entries up to %d are not made again. "+
		"Those of later entries are, so a reader that had seen them gets them twice", cause, found.Seq))
	return found, nil
}

// rebuild replays whatever is left up to the mark, and takes the result as the shard's state.
func (s *repair) rebuild(ctx context.Context, cause *replay.Damage) error {
	s.reportLoss(cause.Cause)
	end, err := s.lastIntactEntry(ctx)
	if err != nil {
		return err
	}
	p, err := s.stored().PlayRemains(ctx, s.mark, end)
	if err != nil {
		return err
	}
	defer p.Close()

	if s.mark.Done > 0 {
		s.reportLoss(fmt.Sprintf("up to %d rows and dead letters of entry %d may be made a second time", s.mark.Done, s.mark.Seq+1))
	}
	s.mark.Position = mark.Position{Seq: end, Stamp: s.mark.Stamp, Hash: p.At.Hash, Passed: p.At.Passed}
	s.mark.GapsAcceptedUpTo = min(s.mark.GapsAcceptedUpTo, end)
	s.mark.Version = version.Newest
	if err = p.Raise(); err != nil {
		return err
	}
	waiting, err := p.Unsettled()
	if err != nil {
		return err
	}
	s.recount(waiting)
	report.Describe(&s.mark.Statistics, p.Operator)
	taken, err := s.putSnapshot(ctx, randomSnapshotNumber(), s.mark, p)
	s.mark.Snapshot = taken.Snapshot
	return err
}

// lastIntactEntry returns the mark's sequence or, if the log has lost its end, the sequence
// of the last entry from before the loss.
func (s *repair) lastIntactEntry(ctx context.Context) (uint64, error) {
	log, err := s.Storage.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	newer, err := s.Storage.Since(ctx, s.mark.Stamp.Add(time.Nanosecond))
	if errors.Is(err, natsx.ErrNotFound) {
		newer.Seq, err = log.Last+1, nil
	}
	return min(s.mark.Seq, newer.Seq-1), err
}

// recount makes the counts agree with how many records of each source wait in a rebuilt operator.
func (s *repair) recount(waiting []uint64) {
	for i, now := range waiting {
		counts, name := s.mark.Counts.Source(i), s.Spec.Sources[i].Name
		switch was := counts.Waiting(); {
		case now < was:
			counts.Lost += was - now
			s.reportLoss(fmt.Sprintf("%d waiting records of %s are lost: they will be in no row and no dead letter", was-now, name))
		case now > was:
			counts.In += now - was
			s.reportLoss(fmt.Sprintf("%d records of %s that were settled are waiting again, and may join or time out a second time", now-was, name))
		}
	}
}

// acceptGaps reports the gaps in the unread part of the log as losses, so that an owner may pass them.
func (s *repair) acceptGaps(ctx context.Context) error {
	const mostListed = 10
	log, err := s.Storage.Bounds(ctx)
	if err != nil {
		return err
	}
	next, gaps, unlisted := max(s.mark.Seq, s.mark.GapsAcceptedUpTo)+1, 0, uint64(0)
	reach := func(seq uint64) {
		if seq > next {
			if gaps++; gaps <= mostListed {
				s.reportLoss(replay.EntriesWere(next, seq-1) + " deleted from the log unread: the records there are lost")
			} else {
				unlisted += seq - next
			}
			s.mark.GapsAcceptedUpTo = seq - 1
		}
		next = seq + 1
	}
	for e, err := range s.Storage.Scan(ctx, next, log.Last) {
		if err != nil {
			return err
		}
		reach(e.Seq)
	}
	if reach(log.Last + 1); unlisted > 0 {
		s.reportLoss(fmt.Sprintf("%d more entries, in %d more places, were deleted unread", unlisted, gaps-mostListed))
	}
	return nil
}
