package shard

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
)

// doubtPeriod is how often, in log time, an owner warns of one source's times.
const doubtPeriod = 10 * time.Minute

// noteDoubt tells the mark and the log of a time that is likely to be misread.
func (o *owner) noteDoubt(source string, found *record.Reading, stamp time.Time) {
	if found.Doubt == nil && len(o.mark.Doubts) == 0 || !o.replayer.live || o.Once {
		return
	}
	o.mark.Doubts.Note(source, found, stamp)
	if found.Doubt != nil && stamp.Sub(o.doubted[source]) >= doubtPeriod {
		o.doubted[source] = stamp
		o.Logger.Warn("times are likely to be misread", "source", source, "time_format", found.Doubt.Format, "detail", found.Doubt.Advice(source))
	}
}
