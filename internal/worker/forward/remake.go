package forward

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
)

// This file keeps the forwarder from sending a row twice when the join makes the row a second time.
//
// After a restore, a join with from makes all the rows since the backup again: at other sequences, in other
// packs, and perhaps in another order. The same happens if its output stream loses rows that were already
// sent. Each such row has the same fingerprint as the first time, so the forwarder looks for that fingerprint
// in the target.

// noticeRestore finds out whether the join has been restored from a backup. It is given the newest
// row of each shard that was sent after the progress was committed. If the output stream lacks such
// a row, the join has gone back.
func (a *attempt) noticeRestore(ctx context.Context, newest map[int]forwarding.Label, since time.Time) error {
	p := a.progress
	for shard, label := range newest {
		if label.Seq < p.Next && label.Stamp <= p.Stamp.UnixNano() {
			continue // it is settled
		}
		e, err := a.Outbox.NextRow(ctx, label.Seq)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return err
		}
		if e.Seq != label.Seq || e.Stamp.UnixNano() != label.Stamp {
			for _, maker := range a.makersOf(shard) {
				p.expectRemade(maker, label.Due, p.Targets, since)
			}
		}
	}
	return nil
}

// noticeResume finds out whether worker resume has taken a shard back to a snapshot. It is given a
// row or a mark, with its log time and the count of the shard's rows before it. If the forwarder has
// passed more rows than that, the shard has gone back.
func (a *attempt) noticeResume(shard int, seq, before, passed uint64, at time.Time) {
	p := a.progress
	if seq <= p.Shards[shard].After || before >= passed || at.After(p.Stamp) || a.mayBeRemade(shard, at) {
		return
	}
	p.expectRemade(shard, p.Stamp.UnixNano(), byTime(p.Targets), at.Add(-skew))
	a.remade, a.revisions = nil, nil
}

// noticeResumeAt is noticeResume for a message with places.
func (a *attempt) noticeResumeAt(o *outgoing) {
	a.noticeResume(o.Shard, o.Seq, o.places[0].Number-1, a.progress.Shards[o.Shard].Rows, o.places[0].Time)
}

// byTime returns the targets without their places, so that they are read from a time on.
func byTime(targets []forwarding.Target) (placeless []forwarding.Target) {
	for _, t := range targets {
		placeless = append(placeless, forwarding.Target{Stream: t.Stream, Filter: t.Filter})
	}
	return placeless
}

// expectRemade records in the progress that a shard's rows due up to the log time until may have been sent
// before. targets and since say where in the target to look for those rows.
func (p *progress) expectRemade(shard int, until int64, targets []forwarding.Target, since time.Time) {
	if began := time.Unix(0, p.Began).Add(-skew); since.Before(began) {
		since = began // before which no row was sent under these ids
	}
	if p.Remake == nil {
		p.Remake = &forwarding.Remake{Since: since.UTC(), Until: map[int]int64{}}
	}
	r := p.Remake
	r.Until[shard], p.changed = max(r.Until[shard], until), true
	if since.Before(r.Since) {
		r.Since = since.UTC()
	}
	for _, target := range targets {
		switch i := slices.IndexFunc(r.Targets, target.Same); {
		case i < 0:
			r.Targets = append(r.Targets, target)
		case target.Seq < r.Targets[i].Seq:
			r.Targets[i] = target
		}
	}
}

// drift returns, in nanoseconds, how much a row's due time can differ when the row is made again. The row may
// or may not have to wait for each table, and for a silent shard of an upstream join.
func (c *Config) drift() int64 {
	nanos := int64(c.idleRead)
	for _, table := range c.Spec.Tables {
		nanos += int64(table.Wait)
	}
	return nanos
}

// learnIdleRead finds the longest idle time of the joins that limit this join's clock.
func (c *Config) learnIdleRead(ctx context.Context) error {
	if !c.Spec.Timed() || c.OtherJoin == nil {
		return nil
	}
	for _, name := range spec.JoinsRead(c.Spec) {
		other, err := c.OtherJoin(ctx, name)
		if errors.Is(err, joinbucket.ErrNoJoin) {
			other = c.Spec // the best guess, until the next attempt
		} else if err != nil {
			return err
		}
		if other.Timed() {
			c.idleRead = max(c.idleRead, other.Idle)
		}
	}
	return nil
}

// remakeEnd returns the log time after which a shard's rows cannot have been sent before. remaking is false if
// the shard is not expected to make any row a second time.
func (a *attempt) remakeEnd(shard int) (end int64, remaking bool) {
	if a.progress.Remake == nil {
		return 0, false
	}
	until, remaking := a.progress.Remake.Until[shard]
	return until + a.drift() + int64(skew), remaking
}

func (a *attempt) mayBeRemade(shard int, due time.Time) bool {
	end, remaking := a.remakeEnd(shard)
	return remaking && !due.After(time.Unix(0, end))
}

// endRemake stops checking a shard's rows against the target once the shard is past every row that may have
// been sent before. progress is the log time in the shard's mark that the forwarder has just passed.
func (a *attempt) endRemake(shard int, progress time.Time) {
	p := a.progress
	if end, remaking := a.remakeEnd(shard); remaking && progress.After(time.Unix(0, end)) && !a.mayHaveUnconfirmed() {
		delete(p.Remake.Until, shard)
		if p.changed = true; len(p.Remake.Until) == 0 {
			p.Remake, a.remade, a.revisions = nil, nil, nil
		}
	}
}

// dropRemade settles the messages whose rows the target has from when they were first made,
// and takes such rows out of packs. A bucket needs none of this: see [attempt.dropOutdated].
func (a *attempt) dropRemade(ctx context.Context, messages []*outgoing) ([]*outgoing, error) {
	if a.Template.Bucket() != "" {
		return messages, nil
	}
	var lacking []*outgoing
	for _, o := range messages {
		if o.fingerprints == nil {
			continue
		}
		if a.noticeResumeAt(o); !a.mayBeRemade(o.Shard, o.places[0].Time) {
			continue
		}
		switch found, err := a.findRows(ctx, o); {
		case err != nil:
			return nil, err
		case !slices.Contains(found, false):
			a.progress.sent(o)
		case slices.Contains(found, true):
			o.leaveOut(found)
		default:
			lacking = append(lacking, o)
		}
	}
	if err := a.settlePushedOut(ctx, lacking); err != nil || a.remade == nil {
		return messages, err
	}
	return slices.DeleteFunc(messages, func(o *outgoing) bool { return a.progress.isSettled(o.Place) }), nil
}

// findRows reports for each row of a message whether the target has it.
func (a *attempt) findRows(ctx context.Context, o *outgoing) (found []bool, err error) {
	if a.remade == nil {
		if a.remade, err = indexSentRows(ctx, &a.Config, a.progress.Began, a.progress.Remake); err != nil {
			return nil, err
		}
	}
	found = make([]bool, len(o.fingerprints))
	for i, fingerprint := range o.fingerprints {
		if found[i], err = a.remade.has(ctx, fingerprint, o.Shard, o.places[i].Time.UnixNano()); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// settlePushedOut counts a remade row as sent if the target lacks it only because max_msgs_per_subject dropped
// it in favour of a later row of the same key. Sending the old row again would displace the later row.
func (a *attempt) settlePushedOut(ctx context.Context, lacking []*outgoing) error {
	for _, stream := range a.streams {
		if !stream.KeepsLast {
			continue
		}
		held, err := a.held(ctx, stream.Stream, lacking)
		if err != nil {
			return err
		}
		for _, o := range lacking {
			if last, has := held[o.msg.Subject]; has && last.sharesKey(o) && !o.Replaces(&last.Label, true) {
				a.progress.sent(o)
			}
		}
	}
	return nil
}
