package table

import (
	"cmp"
	"container/heap"
	"iter"
	"math"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

const (
	// never is the time of an alarm that is not set.
	never = math.MaxInt64
	// alarmCost is about what an alarm takes in memory.
	alarmCost = 48
	// timeSize is how many bytes [cold.AppendTime] appends.
	timeSize = 8
)

// alarm is a time at which a key may have something to let go. The key's entry may have changed or gone by then.
type alarm struct {
	at  int64
	key string
}

func (a alarm) compare(other alarm) int {
	if a.at != other.at {
		return cmp.Compare(a.at, other.at)
	}
	return cmp.Compare(a.key, other.key)
}

// appendDue appends the alarm as a [cold.Entry.Due].
func (a alarm) appendDue(b []byte) []byte {
	if a.at == never {
		return b
	}
	return append(cold.AppendTime(b, a.at), a.key...)
}

// alarms is a heap with the earliest first. The alarms of cold state are the Dues in a space.
type alarms []alarm

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].compare(a[j]) < 0 }
func (a alarms) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *alarms) Push(x any)        { *a = append(*a, x.(alarm)) }

func (a *alarms) Pop() any {
	last := len(*a) - 1
	(*a)[last] = alarm{}
	*a = (*a)[:last]
	return nil
}

// add sets an alarm. Outdated alarms stay in the heap, so add reports whether they outnumber the
// entries by now. The caller must then reset the heap.
func (a *alarms) add(added alarm, entries int) (outgrown bool) {
	heap.Push(a, added)
	return len(*a) > 2*entries+64
}

// reset builds the heap again from all the hot entries.
func (a *alarms) reset(all iter.Seq[Entry], alarmOf func(*Entry) alarm) {
	*a = nil
	for e := range all {
		if own := alarmOf(&e); own.at != never {
			*a = append(*a, own)
		}
	}
	heap.Init(a)
}

func (a *alarms) pop() alarm {
	first := (*a)[0]
	heap.Pop(a)
	return first
}

// next returns the time of the first alarm, here or in a space.
func (a alarms) next(space cold.Space) int64 {
	at := int64(never)
	if len(a) > 0 {
		at = a[0].at
	}
	if due := space.FirstDue(); due != nil {
		at = min(at, cold.Time(due))
	}
	return at
}

// firstCold returns the first alarm in a space, and whether it comes before all of these.
func (a alarms) firstCold(space cold.Space) (first alarm, earliest bool) {
	due := space.FirstDue()
	if due == nil {
		return first, false
	}
	first = alarm{cold.Time(due), string(due[timeSize:])}
	return first, len(a) == 0 || first.compare(a[0]) < 0
}

// popWith removes and returns the first alarm, here or in a space whose entries are nothing but alarms.
func (a *alarms) popWith(space cold.Space) alarm {
	first, isCold := a.firstCold(space)
	if !isCold {
		return a.pop()
	}
	if e, found := space.First(); found {
		space.Remove(e)
	}
	return first
}

func (a alarms) hotSize() int64 { return int64(len(a)) * alarmCost }
