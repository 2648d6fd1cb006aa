// Package copyclock works out how far a stream that the server copies from other streams is
// complete. Those other streams are its origins. A copy that lags must cause no timeout.
package copyclock

import "time"

const (
	// A quiet origin sends a heartbeat each second. Two hearings less than leastBeat apart may be the same
	// heartbeat. If two are more than mostBeat apart, the link may have been down between them.
	leastBeat, mostBeat = 500 * time.Millisecond, 5 * time.Second
	// laterHearings is how many hearings must follow a hearing to prove it.
	laterHearings = 3
)

// hearings works out the time up to which a stream has copied all of its origin. It goes by hearings: times at
// which the server says that it last heard from the origin and had no lag.
//
// One such hearing proves nothing. The lag is as the origin saw it when it sent its last
// message, and a stalled link may have held that message up for any time. Nor is the next
// hearing always a heartbeat. When a link is back, the server counts as hearings the message
// that shows it a gap, and then the making of its new consumer, both with the old lag and before
// it has copied anything. Only the third hearing must have come from a link that works.
type hearings struct {
	unproven []time.Time // the oldest first
}

// add takes in a hearing without lag, and returns the earlier hearing that it proves, or zero.
func (h *hearings) add(heard time.Time) (proven time.Time) {
	if n := len(h.unproven); n > 0 {
		if since := heard.Sub(h.unproven[n-1]); since > mostBeat {
			h.forget()
		} else if since < leastBeat {
			return time.Time{}
		}
	}
	if h.unproven = append(h.unproven, heard); len(h.unproven) > laterHearings {
		proven, h.unproven = h.unproven[0], h.unproven[1:]
	}
	return proven
}

func (h *hearings) forget() { h.unproven = h.unproven[:0] }
