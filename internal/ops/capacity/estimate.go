package capacity

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/budget"
)

const (
	// A worker gives stateShare of its memory to state, and filterShare of that at most to filters: see package budget.
	stateShare, filterShare = 0.6, 1.0 / 3
	// filterMemory is what stays in memory of each thing in a file, so that most lookups read no file.
	filterMemory = 1.5
	// The router keeps routerFile bytes on disk for each key of a bucket that has more than routerKeys.
	// That is for its index, for the changes since the index was last rewritten, for the next index and for a scan.
	routerFile, routerKeys = 5 * 24, 200_000
	// messageOverhead is what JetStream stores with a message's body.
	messageOverhead = 150
	// slack is for files that are being merged or have removed entries, and for a snapshot that is
	// kept until the next is stored.
	slack = 2
)

// estimate is what a join needs, in bytes. The figures of JetStream are for one replica.
type estimate struct {
	parts []part
	// state is all the parts as they would be in memory, and room is what a worker has for that.
	state, room float64
	// files is the state that finds no room, and filters is what stays in memory of that.
	files, filters float64
	router         float64

	logs, inputs, output, target, snapshots float64
}

func estimateOf(join *spec.Spec, load Load) estimate {
	e := estimate{parts: stateOf(join, load), room: float64(budget.ForState(int64(load.Memory)))}
	var count, stored float64
	for _, p := range e.parts {
		count, e.state, stored = count+p.count, e.state+p.count*p.memory, stored+p.count*p.file
	}
	if e.state > e.room { // any part of the state may have been spilled, so count it all
		e.files, e.filters = stored, filterMemory*count
	}
	e.snapshots = slack * stored

	message := float64(load.Size) + messageOverhead
	rows, _ := rowRate(join, load)
	e.logs, e.output = message*load.Rate.over(join.Keep), message*rows.over(join.Output.MaxAge)
	if slices.ContainsFunc(spec.Inputs(join), func(input *spec.Source) bool { return input.From.Create }) {
		e.inputs = e.logs
	}
	if join.Output.Create {
		if e.target = e.output; writesBucket(join) {
			e.target = message * float64(load.Keys)
		}
	}
	for _, t := range join.Tables {
		if t.Bucket != "" && load.Keys > routerKeys {
			e.router += routerFile * float64(load.Keys)
		}
	}
	return e
}

func (e *estimate) jetStream() float64 { return e.logs + e.inputs + e.output + e.target + e.snapshots }

// memoryFor returns the memory of a worker that has room for some bytes of state, besides what every worker needs.
func memoryFor(state float64) float64 { return (state + budget.Overhead) / stateShare }
