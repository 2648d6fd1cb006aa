package shard

import (
	"cmp"
	"context"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file takes a delivery through the operator to a part: the outcomes that are stored together.
// A part is sealed when it gets its mark and is handed to the committer.

// receiveAll processes delivery d, and then up to 500 more deliveries that are already waiting.
func (o *owner) receiveAll(ctx context.Context, d natsx.Delivery) error {
	o.reader.delivered()
	o.mark.BeginReading(o.Spec, o.ticker.now())
	for range 500 {
		if err := o.receive(ctx, &d); err != nil || len(o.Inquiries) > 0 {
			return err
		}
		select {
		case d = <-o.reader.deliveries:
		default:
			return nil
		}
	}
	return o.receive(ctx, &d)
}

func (o *owner) receive(ctx context.Context, d *natsx.Delivery) error {
	d.Taken()
	switch at := &o.player.At; {
	case d.Seq > at.Seq+1:
		return o.findNextEntry(ctx)
	case d.Seq <= at.Seq && d.Stamp.After(at.Stamp):
		return replay.Truncated(at.Seq)
	case d.Seq <= at.Seq:
		o.acks.redelivered(d)
		return nil
	case o.hasFullTable():
		return errTableFull
	}
	if err := o.switchSettingsBefore(ctx, &d.Entry); err != nil {
		return err
	}
	if err := o.divideBefore(ctx, &d.Entry); err != nil {
		return err
	}
	if err := o.awaitParent(ctx, &d.Entry); err != nil {
		return err
	}
	o.acks.open(d)
	if err := o.player.Play(&d.Entry); err != nil {
		return err
	}
	o.acks.close()

	if err := o.trySwitchSettings(ctx); err != nil {
		return err
	}
	if o.snapshotter.charge(&d.Entry, o.player.Operator, o.player.Cold.Size()) && o.canSnapshot() {
		return o.startSnapshot(ctx)
	}
	return o.sealIfFull(ctx)
}

// countEvent is called before the operator gets an event.
func (o *owner) countEvent(event *shardlog.Event) {
	if event.Record != nil && !shardlog.IsPassed(event.Record.Position) {
		o.acks.arrived()
	}
	if o.passer != nil && o.passer.noteEvent(event, o.player.Operator) {
		o.countPassed(spec.InputIndex(o.Spec, event.Record.Source), true, false)
	}
	switch {
	case !o.player.Live():
	case event.Record != nil:
		o.mark.Counts.Source(spec.InputIndex(o.Spec, event.Record.Source)).In++
	case event.Kind == shardlog.Filtered:
		o.mark.Counts.Filter(o.Spec, event.Counts)
	case event.Kind == shardlog.Progressed:
		o.mark.Route(o.Spec, event.Cursors, o.ticker.now())
	}
}

// countAdded is called after the operator has taken a record.
func (o *owner) countAdded(rec *record.Record) {
	reader := o.player.Operator.Reader()
	source := reader.Last().Source
	if n := o.player.Operator.TakeTooLate(); n > 0 && o.player.Live() {
		o.mark.Counts.Source(source).TooLate += n
	}
	if o.OnNeverHad != nil && !o.Spec.Routed() { // the router does this better: it also sees the records that it filters
		for _, field := range reader.NeverHad(source) {
			o.OnNeverHad(rec.Source, field)
		}
	}
}

// takeOutcome takes an outcome from the operator. It waits if commits are behind, which
// is what bounds the memory of an entry with a million outcomes.
func (o *owner) takeOutcome(ctx context.Context, outcome *operator.Outcome) (err error) {
	dead := outcome.Kind == operator.Dead || outcome.Kind == operator.DeadRow
	o.snapshotter.chargeOutcome(outcome)
	if o.passer != nil {
		if instead, first := o.passer.noteOutcome(outcome, o.player.Operator); instead {
			o.countPassed(outcome.Members[0].Source, first, true)
			o.acks.resolve(outcome.Members, false)
			return nil
		}
	}
	if !o.player.Live() {
		o.acks.resolve(outcome.Members, dead)
		return nil
	}
	report.Tally(&o.mark.Counts, outcome)
	switch outcome.Kind {
	case operator.Row:
		if limit, fits := o.builder.addRow(outcome); !fits {
			dead = true
			report.TallyOversize(&o.mark.Counts, outcome)
			err = o.builder.addOversize(outcome, limit)
		}
	case operator.Removed:
		o.builder.addRemoval(outcome)
	case operator.Dead:
		err = o.builder.addLetter(outcome, report.RecordLetter(outcome, o.Number))
	case operator.DeadRow:
		err = o.builder.addLetter(outcome, report.RowLetter(outcome, o.Number))
	case operator.Timeout:
		if !outcome.Last {
			o.acks.nak(outcome.Members, o.pipeline.commits+1)
		}
		if o.OnTimeout != nil {
			o.builder.addTimeout(outcome)
		}
	}
	if err != nil {
		return err
	}
	o.acks.resolve(outcome.Members, dead)
	return o.sealIfFull(ctx)
}

func (o *owner) sealIfFull(ctx context.Context) error {
	if !o.builder.full(o.Committer.MaxPart()) && o.acks.due() < maxPartAnswers && (o.passer == nil || o.passer.bytes < maxPassedBytes) {
		return nil
	}
	if err := o.passOn(ctx); err != nil {
		return err
	}
	o.seal()
	return o.pipeline.awaitRoom(ctx)
}

// sealIfWorthIt commits a part that is not full, so that its rows do not wait for more input. A part with
// output goes on growing until the committer is ready for it, and no longer.
func (o *owner) sealIfWorthIt() {
	switch {
	case !o.pipeline.idle():
	case !o.hasNews():
		o.seal()
	case (o.builder.made() > o.madeAtSeal || o.bareMark.isDue()) && o.pipeline.writer.Ready():
		o.seal()
	}
}

// hasNews reports whether the shard has come further than its last part says.
func (o *owner) hasNews() bool { return o.player.Live() && o.player.At != o.pipeline.sealed }

// seal hands what has been gathered to the committer. After a failure of the cold part that is void, and stays.
func (o *owner) seal() {
	if o.player.Err() != nil {
		return
	}
	early := o.acks.ackExcess()
	if !o.hasNews() {
		o.pipeline.answerLater(o.acks.take()) // they are about outcomes in parts that went before
		return
	}
	o.mark.Counts.AckedEarly += early
	o.mark.EndReading(o.player.At.Stamp)
	o.madeAtSeal = o.builder.made()
	o.bareMark.reset()
	next := o.builder.take()
	o.announceShards(next)
	next.duties.answers = o.acks.take()
	m := o.markNow()
	if o.OnGrowth != nil {
		o.OnGrowth(roomToRescue(o.player, m), max(o.snapshotter.largestEntry, next.bytes))
	}
	o.pipeline.submit(next, m)
}

// flush waits until everything decided so far is stored.
func (o *owner) flush(ctx context.Context) error {
	if err := o.passOn(ctx); err != nil {
		return err
	}
	o.seal()
	return cmp.Or(o.pipeline.drain(ctx), o.player.Err())
}

// markNow returns a mark with the shard's current position in the log, its counts and its statistics.
func (o *owner) markNow() *mark.Mark {
	m := o.mark.Clone()
	m.Position, m.Recent.Copies = o.player.At, o.player.Operator.Copies()
	if o.player.Err() != nil {
		m.Recent.Copies = nil // they are sums of what could not be read
	}
	if report.Describe(&m.Statistics, o.player.Operator); o.progress.quiet.After(m.Progress) {
		m.Progress = o.progress.quiet
	}
	o.mark.Tables, o.mark.Forgotten = m.Tables, m.Forgotten // for the next baseline
	return m
}

// perform does what had to wait until a part was stored: it sends the acks, naks and terms, calls OnTimeout,
// and logs the part's first dead letter.
func (c *Config) perform(d duties) {
	for _, a := range d.answers {
		c.Storage.Answer(a.reply, a.verdict)
	}
	for _, t := range d.timeouts {
		c.OnTimeout(t)
	}
	if l := d.sample; l != nil {
		c.logLetter(l)
	}
}

// logLetter says where to find a dead letter. Its detail may quote the record, and the
// name of an unknown source is part of a producer's subject, so the log shows neither.
func (c *Config) logLetter(l *deadletter.Letter) {
	source := l.Source
	if spec.InputIndex(c.Spec, source) < 0 {
		source = "(unknown)"
	}
	c.Logger.Warn("dead letter", "reason", l.Reason, "source", source, "seq", l.Seq, "see", "worker tail --dead")
}
