package forward

import (
	"cmp"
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

// ledger is the progress, as one forwarder keeps it. It may be committed at any moment.
type ledger struct {
	forwarding.Progress
	outbox Outbox
	logger *slog.Logger

	revision uint64
	// confirmed is a time at which no other forwarder had taken over.
	confirmed time.Time
	// changed says that it has counts that are not committed.
	changed bool
}

// openLedger reads the progress. Where there is none, all rows that are left are unsettled.
func openLedger(ctx context.Context, config Config) (*ledger, error) {
	stored, revision, err := config.Outbox.Progress(ctx)
	l := &ledger{outbox: config.Outbox, logger: config.Logger, revision: revision}
	switch {
	case err == nil:
		l.Progress = *stored
		l.Subject = config.Spec.Output.Subject
		return l, l.upgrade(ctx)
	case errors.Is(err, forwarding.ErrUnreadable):
		config.Logger.Error("starting from the oldest row that the target lacks", "error", err)
	case !errors.Is(err, natsx.ErrNotFound):
		return nil, err
	}
	l.Version, l.Subject, l.Shards = version.Newest, config.Spec.Output.Subject, make([]forwarding.Tally, config.Spec.Shards)
	created, err := config.Outbox.Created(ctx)
	if err != nil {
		return nil, err
	}
	l.Began = cmp.Or(created, time.Now()).UnixNano()
	return l, l.beginAt(ctx, 1)
}

func (l *ledger) beginAt(ctx context.Context, seq uint64) error {
	l.Next, l.Ahead = seq, nil
	return forwarded.EachMark(ctx, l.outbox, len(l.Shards), func(shard int, m *mark.Mark, seq uint64) {
		rows := m.Counts.StoredRows()
		l.Shards[shard] = forwarding.Tally{After: seq, Marked: rows, Rows: rows + m.Torn.Rows.Count + uint64(len(m.Torn.Strays))}
	})
}

// commit fails with [store.ErrConflict] once another forwarder has committed.
func (l *ledger) commit(ctx context.Context) error {
	asked := time.Now()
	revision, err := l.outbox.Commit(ctx, &l.Progress, l.revision)
	if err == nil {
		l.revision, l.confirmed, l.changed = revision, asked, false
	}
	return err
}

// rewind goes back if the output stream has been made anew or has lost its end, so
// that other rows have, or will get, sequences that count as settled.
func (l *ledger) rewind(ctx context.Context) (rewound bool, _ error) {
	end, err := l.outbox.End(ctx)
	if err != nil || l.Stamp.IsZero() {
		return false, err
	}
	next := end + 1
	if unseen, err := l.outbox.Since(ctx, l.Stamp.Add(1)); err == nil && unseen.Stamp.After(l.Stamp) {
		next = min(next, unseen.Seq)
	} else if err != nil && !errors.Is(err, natsx.ErrNotFound) {
		return false, err
	}
	if next >= l.Next {
		return false, nil
	}
	l.logger.Warn("the output stream has been made anew or has lost its end, so rows are made again", "was_at", l.Next, "now_at", next)
	l.PlainUpTo = min(l.PlainUpTo, next-1)
	for shard := range l.Shards {
		l.expectRemade(shard, l.Stamp.UnixNano(), byTime(l.Targets), time.Time{})
	}
	return true, l.beginAt(ctx, next)
}

func (l *ledger) find(place forwarding.Place) (int, bool) {
	return slices.BinarySearchFunc(l.Ahead, place, func(s forwarding.Settled, p forwarding.Place) int { return s.Compare(p) })
}

func (l *ledger) isSettled(place forwarding.Place) bool {
	_, itself := l.find(place)
	_, whole := l.find(forwarding.Place{Seq: place.Seq})
	return place.Seq < l.Next || itself || whole
}

func (l *ledger) settle(p *parcel) {
	at, _ := l.find(p.Place)
	l.Ahead, l.changed = slices.Insert(l.Ahead, at, forwarding.Settled{Place: p.Place, Shard: p.Shard, Rows: p.rows}), true
}

func (l *ledger) sent(p *parcel) {
	l.settle(p)
	l.Sent += p.rows
}

func (l *ledger) refuse(p *parcel, why error) {
	l.settle(p)
	l.Refused += p.rows
	l.LastRefusal = forwarding.Refusal{Seq: p.Seq, Reason: why.Error(), Time: time.Now().UTC()}
	l.logger.Error("a row can never be sent to output.subject, and is only in the output stream", "seq", p.Seq, "rows", p.rows, "error", why)
}

// pass moves on past a message. All rows up to it that still exist must be settled.
func (l *ledger) pass(e *shardlog.Entry) {
	for ; len(l.Ahead) > 0 && l.Ahead[0].Seq <= e.Seq; l.Ahead = l.Ahead[1:] {
		if tally := &l.Shards[l.Ahead[0].Shard]; l.Ahead[0].Seq > tally.After {
			tally.Rows += l.Ahead[0].Rows
		}
	}
	if l.Next = e.Seq + 1; e.Stamp.After(l.Stamp) {
		l.Stamp = e.Stamp.UTC()
	}
}

// audit compares a mark that has just been passed with the rows that came before it.
// Those of a torn batch come early, so there may be more.
func (l *ledger) audit(shard int, seq uint64, m *mark.Mark) {
	tally := &l.Shards[shard]
	if seq <= tally.After {
		return
	}
	made := m.Counts.StoredRows()
	switch {
	case made < tally.Marked: // worker resume has gone back to a snapshot
		tally.Rows, l.changed = made, true
	case made > tally.Rows:
		l.logger.Error("rows were deleted from the output stream before they could be sent to output.subject", "shard", shard, "rows", made-tally.Rows)
		l.Expired += made - tally.Rows
		tally.Rows, l.LastExpiry, l.changed = made, time.Now().UTC(), true
	}
	tally.Marked = made
}
