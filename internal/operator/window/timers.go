package window

import (
	"cmp"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
)

// timer is one of the times that each group has.
type timer int

const (
	closeTimer  timer = iota // on the clock: the end of its next window
	queueTimer               // in log time: its next appointment
	forgetTimer              // in log time: when it forgets its oldest decided windows
	startTimer               // the start of its first session, which is only ever looked at
	timers                   // how many there are
)

// turn is a group's place in the order of one timer.
type turn struct {
	at     int64
	number uint64
}

func (t turn) before(u turn) bool { return t.at < u.at || t.at == u.at && t.number < u.number }

type alarm struct {
	turn
	group *group
}

// alarms is a heap of the hot groups by one timer. A group whose timer moves later keeps its place until it comes
// to the top, so a record that prolongs a session costs nothing here.
type alarms []alarm

// arm makes sure that a group stands in the heap no later than it is due.
func (h *alarms) arm(t timer, g *group) {
	a := alarm{turn{g.due[t], g.number}, g}
	g.armed[t], *h = a.at, append(*h, a)
	for list, i := *h, len(*h)-1; i > 0 && a.before(list[(i-1)/2].turn); i = (i - 1) / 2 {
		list[i], list[(i-1)/2] = list[(i-1)/2], a
	}
}

// prune drops the entries that no longer apply. Otherwise those stay until they come to the top, which they never do
// under a session that does not end.
func (h *alarms) prune(t timer, hot map[string]*group) {
	*h = nil
	for _, g := range hot {
		if g.armed[t] = clock.Forever; g.due[t] != clock.Forever {
			h.arm(t, g)
		}
	}
}

// first returns the group that is due first. Without one, the alarm is at [clock.Forever].
func (h *alarms) first(t timer) alarm {
	for len(*h) > 0 {
		top := &(*h)[0]
		g := top.group
		current := g.armed[t] == top.at
		if current && g.due[t] == top.at {
			return *top
		}
		if current {
			g.armed[t], top.at = g.due[t], g.due[t]
		}
		if last := len(*h) - 1; !current || top.at == clock.Forever {
			*top, (*h)[last] = (*h)[last], alarm{}
			*h = (*h)[:last]
		}
		h.sinkTop()
	}
	return alarm{turn: turn{at: clock.Forever}}
}

func (h alarms) sinkTop() {
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].before(h[child].turn) {
			child++
		}
		if child >= len(h) || !h[child].before(h[i].turn) {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}

func byNumber(a, b *group) int { return cmp.Compare(a.number, b.number) }
