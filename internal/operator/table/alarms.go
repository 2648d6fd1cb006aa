package table

import (
	"container/heap"
	"iter"
	"math"
)

// alarm is a time at which a key may have expired. The key's entry may have changed or gone by then.
type alarm struct {
	at  int64
	key string
}

// alarms is a heap with the earliest first.
type alarms []alarm

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].at < a[j].at }
func (a alarms) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *alarms) Push(x any)        { *a = append(*a, x.(alarm)) }

func (a *alarms) Pop() any {
	last := len(*a) - 1
	(*a)[last] = alarm{}
	*a = (*a)[:last]
	return nil
}

// set adds an alarm. Outdated alarms stay in the heap until they outnumber the entries, and the
// heap is then built again from all the entries. An alarm at the greatest time means never.
func (a *alarms) set(added alarm, entries int, all iter.Seq[Entry], alarmOf func(*Entry) alarm) {
	heap.Push(a, added)
	if len(*a) <= 2*entries+64 {
		return
	}
	*a = nil
	for e := range all {
		if own := alarmOf(&e); own.at != math.MaxInt64 {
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
