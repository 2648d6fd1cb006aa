package match

import (
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Inside the core, times are nanoseconds since 1970.
const (
	never   int64 = math.MinInt64 // before any time
	forever int64 = math.MaxInt64 // after any time
)

func unixNano(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func timeOf(nanos int64) time.Time {
	if nanos == 0 || nanos == never {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// clock is a shard's sense of time. Deadlines are compared with Now.
//
// Now depends on the records and their log times alone: ticks in between make
// it known sooner, and never change it.
type clock struct {
	Log int64 `json:"log"` // the latest time that the log has shown
	Now int64 `json:"now"` // Log itself unless records carry their own time
	// Sources is empty until the first record with a time of its own.
	Sources []progress `json:"sources,omitempty"`
	// Limit is nil unless a join that this one reads holds Now back.
	Limit *clockLimit `json:"limit,omitempty"`
}

// clockLimit is a time that Now does not pass, because a row with that time may yet come.
type clockLimit struct {
	At     int64 `json:"at"`
	Source int   `json:"source"`
	// Free is what Now would be without it.
	Free int64 `json:"free"`
}

// free is Now as it would be without a limit.
func (k *clock) free() int64 {
	if k.Limit != nil {
		return k.Limit.Free
	}
	return k.Now
}

// advance moves Now up to a time, as far as the limit allows.
func (k *clock) advance(to int64) {
	if k.Limit != nil {
		k.Limit.Free = max(k.Limit.Free, to)
		to = min(k.Limit.Free, k.Limit.At)
	}
	k.Now = max(k.Now, to)
}

// setLimit replaces the limit by another, or by none.
func (k *clock) setLimit(limit *clockLimit) {
	free := k.free()
	if k.Limit = limit; limit != nil {
		limit.Free = free
	}
	k.advance(free)
}

// heldBefore reports whether the limit keeps Now from passing a deadline.
func (k *clock) heldBefore(deadline int64) bool { return k.Limit != nil && k.Limit.At <= deadline }

type progress struct {
	Newest int64 `json:"newest"` // the latest time on the source's records
	Heard  int64 `json:"heard"`  // the log time of its last record
}

// pass moves the log's time on.
func (k *clock) pass(to int64, join *spec.Spec) {
	if !join.Timed() {
		k.Log = max(k.Log, to)
		k.Now = max(k.Now, to)
		return
	}
	for len(k.Sources) > 0 && k.Log < to {
		next := k.nextSilence(join)
		if next == forever {
			k.coast(to-k.Log, join)
			break
		}
		k.Log = min(next, to)
		k.follow(join)
	}
	k.Log = max(k.Log, to)
}

// observe notes a record that carries its own time.
func (k *clock) observe(source int, t int64, join *spec.Spec) {
	for len(k.Sources) < len(join.Sources) {
		// The unheard fall silent an instant before the heard, which then set Now.
		k.Sources = append(k.Sources, progress{Newest: never, Heard: k.Log - 1})
	}
	k.Sources[source] = progress{max(k.Sources[source].Newest, t), k.Log}
	k.follow(join)
}

// endSilence gives every source another idle to speak, if all are silent. After an
// outage, the first to send its backlog would else leave the others behind the clock.
func (k *clock) endSilence(join *spec.Spec) {
	if k.nextSilence(join) == forever {
		for i := range k.Sources {
			k.Sources[i].Heard = k.Log - 1
		}
	}
}

// follow brings Now up to the slowest source that is not silent.
func (k *clock) follow(join *spec.Spec) {
	slowest := forever
	for _, s := range k.Sources {
		if s.Heard+int64(join.Idle) > k.Log {
			slowest = min(slowest, s.Newest)
		}
	}
	if slowest != forever && slowest != never {
		k.advance(slowest - int64(join.Lateness))
	}
}

// coast advances Now while every source is silent.
func (k *clock) coast(elapsed int64, join *spec.Spec) {
	now := k.free()
	if now == never { // a shortened idle silenced them all at once
		for _, s := range k.Sources {
			now = max(now, s.Newest)
		}
		now -= int64(join.Lateness)
	}
	if now != forever {
		k.advance(now + elapsed)
	}
}

// nextSilence returns the log time at which the next source falls silent.
func (k *clock) nextSilence(join *spec.Spec) int64 {
	next := forever
	for _, s := range k.Sources {
		if at := s.Heard + int64(join.Idle); at > k.Log {
			next = min(next, at)
		}
	}
	return next
}

// wake returns the earliest log time at which, with no further record, Now may
// be past the deadline, or would be without a limit.
func (k *clock) wake(deadline int64, join *spec.Spec) int64 {
	now := k.free()
	if now > deadline && k.Limit != nil {
		return k.Log + 1
	}
	if next := k.nextSilence(join); next != forever {
		return next
	}
	if now == never {
		return k.Log + 1
	}
	// A wait of centuries would overflow, and waking early does no harm.
	return k.Log + min(max(deadline, now), now+int64(spec.MaxDuration)) - now + 1
}
