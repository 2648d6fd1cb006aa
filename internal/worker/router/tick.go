package router

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// A shard that gets no records is sent the time only when it needs the time, so its time stands still
// meanwhile. A fed record, which a feeder or worker retry puts straight in the log, arrives at that old time,
// and would time out as soon as the router sent the true time. So the router lets the shard's time run on from
// where it stood, a fixed lag behind the true time. The lag ends when the shard holds no records, or when the
// router sends it a record, which brings its own time.

// waits reports whether the shard with mark m has anything that waits for time to pass. A mark of version 1
// has no due time, so any held record counts.
func waits(m *mark.Mark) bool { return m.Held > 0 || !m.Due.IsZero() }

// untilTick returns how long it is until the shard must be sent the time. needed is false if the shard's
// latest mark shows no such need. complete is the time up to which all inputs have been read.
func (w *shardWriter) untilTick(now, complete time.Time) (wait time.Duration, needed bool) {
	m := w.mark.Load()
	if m == nil {
		return 0, false
	}
	last, allRead := w.bundles.Label(), m.Seq >= w.bundles.Last()
	pause := w.notBefore.Sub(now)
	switch {
	case m.Seq > max(w.bundles.Last(), w.answered):
		// Someone else has written to the log, which is also how worker retry asks for the time.
		return pause, true
	case !waits(m):
		return pause, allRead && last.Lag > 0
	case !allRead && last.Lag == 0:
		return 0, false // the next mark will say
	case !complete.Add(-last.Lag).After(last.Time):
		return max(pause, w.period), true // there is no later time to tell yet
	case last.Lag > 0 || m.Due.IsZero():
		return pause, true // with a lag the time keeps moving, for further fed records
	default:
		return max(pause, m.Due.Sub(complete)), true
	}
}

// lag returns how much to subtract from complete, the time up to which all inputs have been read, before that
// time is sent to the shard. The lag protects fed records that arrived while the shard's time stood still, and
// is zero if there are none.
func (w *shardWriter) lag(ctx context.Context, m *mark.Mark, complete time.Time) (time.Duration, error) {
	last, unsettled := w.bundles.Label(), w.bundles.Last()+1
	stood := last.Time
	switch {
	case m != nil && !waits(m) && m.Seq >= w.bundles.Last():
		unsettled = m.Seq + 1
	case last.Lag > 0:
		return last.Lag, nil
	}
	if stood.IsZero() {
		if w.bundles.Last() == 0 && m != nil && m.Routed != nil {
			return 0, nil // the log has been purged, and its time with it
		}
		stood = time.Unix(0, 0) // where an operator's time starts
	}
	if fed, err := w.hasFedRecords(ctx, unsettled); !fed || !complete.After(stood) {
		return 0, err
	}
	return complete.Sub(stood), nil
}

// hasFedRecords reports whether the log has a record at or after a sequence.
func (w *shardWriter) hasFedRecords(ctx context.Context, seq uint64) (found bool, _ error) {
	const most = 16 // entries to look at; if the log has more, assume that one is a record
	var decoder shardlog.Decoder
	if m := w.mark.Load(); m != nil {
		decoder.Rules = m.Version
	}
	for range most {
		e, err := w.shard.Next(ctx, seq)
		if errors.Is(err, natsx.ErrNotFound) {
			return false, nil
		} else if err == nil {
			err = decoder.Decode(&e, func(event *shardlog.Event) { found = found || event.Record != nil })
		}
		if found || err != nil {
			return found, err
		}
		seq = e.Seq + 1
	}
	return true, nil
}
