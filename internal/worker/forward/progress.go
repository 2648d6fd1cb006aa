package forward

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/version"
)

// progress is the stored progress, with the changes that this forwarder has made since. It is valid
// at every moment, and so can be committed at any.
type progress struct {
	forwarding.Progress
	lane   forwarding.Lane
	outbox Outbox
	logger *slog.Logger

	revision uint64
	// confirmed is when the last successful commit began. No other forwarder had taken over by then.
	confirmed time.Time
	// changed says that it has counts that are not committed.
	changed bool
	// end is the output stream's last sequence when rewind last looked.
	end uint64
}

// openProgress reads the progress. Where there is none, all rows that are left are unsettled.
func openProgress(ctx context.Context, config Config) (*progress, error) {
	stored, revision, err := config.Outbox.Progress(ctx)
	if err == nil && revision == 0 {
		stored, revision, err = inherit(ctx, config.Outbox)
	}
	p := &progress{lane: config.Lane, outbox: config.Outbox, logger: config.Logger, revision: revision}
	switch {
	case err == nil:
		p.Progress = *stored
		p.Subject = config.Lane.Subject(config.Spec)
		p.Unfilled = stored.Unfilled || config.keepsViewInBucket() && stored.Subject != p.Subject
		return p, nil
	case errors.Is(err, forwarding.ErrUnreadable):
		config.Logger.Error("starting from the oldest row that the target lacks", "error", err)
	case !errors.Is(err, natsx.ErrNotFound):
		return nil, err
	}
	p.Version, p.Subject, p.Shards = version.Newest, config.Lane.Subject(config.Spec), make([]forwarding.Tally, config.Spec.Shards)
	created, err := config.Outbox.Created(ctx)
	if err != nil {
		return nil, err
	}
	p.Began = created.UnixNano()
	err = p.beginAt(ctx, 1)
	p.Unfilled = config.keepsViewInBucket() && slices.ContainsFunc(p.Shards, func(t forwarding.Tally) bool { return t.Marked > 0 })
	return p, err
}

func (p *progress) ownShards() []int { return p.lane.Shards(len(p.Shards)) }

func (p *progress) beginAt(ctx context.Context, seq uint64) error {
	p.Next, p.Ahead = seq, nil
	return forwarded.EachMark(ctx, p.outbox, p.ownShards(), func(shard int, m *mark.Mark, seq uint64) {
		rows := p.lane.Counted(m)
		p.Shards[shard] = forwarding.Tally{After: seq, Marked: rows, Rows: rows + p.lane.Torn(m)}
	})
}

// commit stores the progress. It fails with [natsx.ErrConflict] once another forwarder has
// committed.
func (p *progress) commit(ctx context.Context) error {
	asked := time.Now()
	revision, err := p.outbox.Commit(ctx, &p.Progress, p.revision)
	if err == nil {
		p.revision, p.confirmed, p.changed = revision, asked, false
	}
	return err
}

// rewind moves the progress back if the output stream has been made anew or has lost its newest
// messages. Otherwise new rows would get sequences that count as settled, and never be sent.
func (p *progress) rewind(ctx context.Context) (rewound bool, _ error) {
	end, err := p.outbox.End(ctx)
	if err != nil || end == p.end && end > 0 {
		return false, err
	}
	if p.end = end; p.Stamp.IsZero() {
		return false, nil
	}
	next := end + 1
	if unseen, err := p.outbox.Since(ctx, p.Stamp.Add(1), p.Next); err == nil && unseen.Stamp.After(p.Stamp) {
		next = min(next, unseen.Seq)
	} else if err != nil && !errors.Is(err, natsx.ErrNotFound) {
		return false, err
	}
	if next >= p.Next {
		return false, nil
	}
	p.logger.Warn("the output stream has been made anew or has lost its end, so rows are made again", "was_at", p.Next, "now_at", next)
	p.PlainUpTo = min(p.PlainUpTo, next-1)
	for _, shard := range p.ownShards() {
		p.expectRemade(shard, p.Stamp.UnixNano(), byTime(p.Targets), time.Time{})
	}
	return true, p.beginAt(ctx, next)
}

func (p *progress) sent(o *outgoing) {
	p.settle(o)
	p.Sent += o.rows
}

func (p *progress) refuse(o *outgoing, why error) {
	p.settle(o)
	p.Refused += o.rows
	p.LastRefusal = forwarding.Refusal{Seq: o.Seq, Reason: why.Error(), Time: time.Now().UTC()}
	p.logger.Error("a "+p.lane.Noun()+" can never be sent to "+p.lane.Setting()+", and is only in the output stream",
		"seq", o.Seq, "line", max(o.Line, 1), "rows", o.rows, "error", why)
}

// pass advances Next past message e of the output stream. All rows up to e that still exist must be settled.
func (p *progress) pass(e *shardlog.Entry) {
	for ; len(p.Ahead) > 0 && p.Ahead[0].Seq <= e.Seq; p.Ahead = p.Ahead[1:] {
		if tally := &p.Shards[p.Ahead[0].Shard]; p.Ahead[0].Seq > tally.After {
			tally.Rows += p.Ahead[0].Rows
		}
	}
	if p.Next = e.Seq + 1; e.Stamp.After(p.Stamp) {
		p.Stamp = e.Stamp.UTC()
	}
}

// audit notices rows that were deleted before they could be sent. It compares the count of rows in a
// shard's mark with the rows that the forwarder has seen before that mark. It may have seen more
// than the mark counts, since a torn batch stores rows ahead of their mark.
func (p *progress) audit(shard int, seq uint64, m *mark.Mark) {
	tally := &p.Shards[shard]
	if seq <= tally.After {
		return
	}
	made := p.lane.Counted(m)
	switch {
	case made < tally.Marked: // worker resume has gone back to a snapshot
		tally.Rows, p.changed = made, true
	case made > tally.Rows:
		p.logger.Error(p.lane.Noun()+"s were deleted from the output stream before they could be sent to "+p.lane.Setting(),
			"shard", shard, "rows", made-tally.Rows)
		p.Expired += made - tally.Rows
		tally.Rows, p.LastExpiry, p.changed = made, time.Now().UTC(), true
	}
	tally.Marked = made
}
