package match

import (
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// fates reports what becomes of a record that finds no partner: a row of its own, a dead letter or a drop. All
// matchers use it. Each method reports an outcome and releases the record.
type fates struct {
	*settings
	clock   *clock.Clock
	waiting *records.Waiting
	rows    *rowMaker
	out     *emitter
}

// rowAlone gives a record a row in which every other source is missing.
func (f *fates) rowAlone(r records.Ref) {
	o := f.out.begin(operator.Row, f.others(int(f.waiting.Slot(r).Source)))
	o.include(r)
	f.rows.report(o)
	f.waiting.Release(r)
}

func (f *fates) deadLetter(r records.Ref, reason record.Reason, missing records.SourceSet, detail string) {
	o := f.out.begin(operator.Dead, missing)
	o.Reason, o.Detail = reason, detail
	o.include(r)
	f.out.send()
	f.waiting.Release(r)
}

// timedOut dead-letters or drops a record whose wait ended without a row, as its source's unmatched setting
// says.
func (f *fates) timedOut(r records.Ref, missing records.SourceSet) {
	if f.join.Sources[f.waiting.Slot(r).Source].Unmatched == spec.UnmatchedDead {
		f.deadLetter(r, record.TimedOut, missing, "no matching record from "+strings.Join(f.namesOf(missing&f.required), " or ")+" arrived in time")
		return
	}
	f.out.begin(operator.Drop, missing).include(r)
	f.out.send()
	f.waiting.Release(r)
}

// deadLetterIfOverdue makes a late dead letter of a new record whose wait was already over when it arrived,
// and reports whether it did. It is for a record that matches nothing, in a join that does not put late
// records on hold.
func (f *fates) deadLetterIfOverdue(r records.Ref) bool {
	rec := f.waiting.Slot(r)
	end := f.endOfWait(rec)
	if end >= f.clock.Now {
		return false
	}
	f.deadLetter(r, record.Late, 0, fmt.Sprintf("the record is dated %s, and the shard's clock was %s past the end of its wait when it arrived",
		clock.Format(rec.Time), time.Unix(0, f.clock.Now).Sub(time.Unix(0, end))))
	return true
}
