package table

import "container/heap"

// alarm is a time at which a key is to be looked at. It may have changed or gone by then.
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

func (a *alarms) pop() alarm {
	first := (*a)[0]
	heap.Pop(a)
	return first
}
