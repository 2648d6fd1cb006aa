package shard

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
)

// doubtPeriod is how often, in log time, an owner warns of one source's times.
const doubtPeriod = 10 * time.Minute

// noteRead looks for signs that a record which has just been read is misread.
func (o *owner) noteRead(source string, found *record.Reading, stamp time.Time) {
	o.noteDoubt(source, found, stamp)
	if o.OnNeverHad != nil && !o.Spec.Routed() { // the router sees the records that it filters too
		for _, field := range o.replayer.core.NeverHad(found.Source) {
			o.OnNeverHad(source, field)
		}
	}
}

// noteDoubt tells the mark and the log of a time that is likely to be misread.
func (o *owner) noteDoubt(source string, found *record.Reading, stamp time.Time) {
	if found.Doubt == nil && len(o.mark.Doubts) == 0 || !o.replayer.live {
		return
	}
	o.mark.Doubts.Note(source, found, stamp)
	if found.Doubt != nil && stamp.Sub(o.doubted[source]) >= doubtPeriod {
		o.doubted[source] = stamp
		o.Logger.Warn("times are likely to be misread", "source", source, "time_format", found.Doubt.Format, "detail", found.Doubt.Advice(source))
	}
}
