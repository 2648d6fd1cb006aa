package router

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// A shard that gets no records is sent the time only when it needs it, and meanwhile
// its time stands still. A fed record, which a feeder or worker retry puts straight in the log,
// arrives at that old time, and would time out as soon as the true time came. So the shard's
// time goes on from where it stood, with a lag, until the shard holds nothing or
// gets a record from the router, which brings its own time.

// waits reports whether a tick may decide something in a shard. In a mark of
// version 1, which does not say when, any tick may.
func waits(m *mark.Mark) bool { return m.Held > 0 || !m.Due.IsZero() }

// untilTick returns how long it is until the shard needs the time, if it will by its
// latest mark, given how far the sources are complete.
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

// lag returns how far behind complete the time of the next progress must be.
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
		stood = time.Unix(0, 0) // where a core starts
	}
	if fed, err := w.hasFedRecords(ctx, unsettled); !fed || !complete.After(stood) {
		return 0, err
	}
	return complete.Sub(stood), nil
}

// hasFedRecords reports whether the log has a record at or after a sequence.
func (w *shardWriter) hasFedRecords(ctx context.Context, seq uint64) (found bool, _ error) {
	const most = 16 // entries to look at: past them, there may well be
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
