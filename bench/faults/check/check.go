// Package check judges a join's output against its input. It shares no code
// with the join: it works out each key by itself, with nested loops.
package check

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	timeout      = "timeout"
	mostExamples = 5
)

// Record is a record that was fed in.
type Record struct {
	ID, Key, Source int
	// Time is since 1970: the record's own, or else when it was stored.
	Time time.Duration
	// Copies is how many times it is in the input streams.
	Copies int
	// Event is its ID, unless it repeats an earlier record. Then it is that one's Event.
	Event int
}

// Outcome is a row, or a dead letter if it has a reason.
type Outcome struct {
	Key int
	// IDs are those of its records, by source.
	IDs    []int
	Reason string
	// Partial says that a source is missing from the row.
	Partial bool
	// Computed is what else the row says, if the join computes anything.
	Computed string
}

// name is the same for outcomes of a key that are the same.
func (o Outcome) name() string {
	kind := o.Reason
	if kind == "" {
		kind = "row"
	}
	return fmt.Sprint(kind, slices.Sorted(slices.Values(o.IDs)))
}

// Differences counts what should not be.
type Differences struct {
	// Misfed are the records that the input streams do not hold exactly once.
	Misfed int
	// Lost and Repeated count outcomes.
	Lost, Repeated int
	// FalseTimeouts are dead letters and partial rows whose partner came in time.
	FalseTimeouts int
	// Wrong are all other outcomes that the input does not call for.
	Wrong int
	// FalseMisses are dead letters for a key that its table had in time.
	FalseMisses int
	// WrongVersions are rows with what a table did not hold when they were due.
	WrongVersions int
	// Misordered are rows that follow a later row of their key.
	Misordered int
	// Miscounted is by how much the join's own counts are off.
	Miscounted int
}

func (d Differences) String() string {
	return fmt.Sprintf("%d misfed, %d lost, %d repeated, %d false timeouts, %d false misses, %d wrong versions, %d wrong, %d misordered, %d miscounted",
		d.Misfed, d.Lost, d.Repeated, d.FalseTimeouts, d.FalseMisses, d.WrongVersions, d.Wrong, d.Misordered, d.Miscounted)
}

// Add counts other's too.
func (d *Differences) Add(other Differences) {
	d.Misfed += other.Misfed
	d.Lost += other.Lost
	d.Repeated += other.Repeated
	d.FalseTimeouts += other.FalseTimeouts
	d.Wrong += other.Wrong
	d.FalseMisses += other.FalseMisses
	d.WrongVersions += other.WrongVersions
	d.Misordered += other.Misordered
	d.Miscounted += other.Miscounted
}

// None reports whether the output is exactly right.
func (d Differences) None() bool { return d == Differences{} }

// Compare returns how the output differs from what the input calls for, and a
// line about each of the first few keys where it does.
func (j Join) Compare(input []Record, output []Outcome) (total Differences, examples []string) {
	type history struct {
		records  []Record
		outcomes []Outcome
	}
	keys := map[int]history{}
	for _, r := range input {
		h := keys[r.Key]
		h.records = append(h.records, r)
		keys[r.Key] = h
	}
	for _, o := range output {
		h := keys[o.Key]
		h.outcomes = append(h.outcomes, o)
		keys[o.Key] = h
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		h := keys[key]
		d := j.compareKey(h.records, h.outcomes)
		if total.Add(d); !d.None() && len(examples) < mostExamples {
			examples = append(examples, fmt.Sprintf("key %d: %+v should give %v, and gave %v",
				key, h.records, names(j.expect(h.records, j.Wait)), names(h.outcomes)))
		}
	}
	return total, examples
}

func (j Join) compareKey(records []Record, got []Outcome) (d Differences) {
	for _, r := range records {
		if r.Copies != 1 {
			d.Misfed++
		}
	}
	if !d.None() {
		return d // without one stored time for each record, there is nothing to expect
	}
	d = differ(j.expect(records, j.Wait), got)
	if d.None() || differ(j.expect(records, j.Wait-j.Slack), got).None() || differ(j.expect(records, j.Wait+j.Slack), got).None() {
		return Differences{}
	}
	return d
}

func differ(want, got []Outcome) (d Differences) {
	wanted, seen := names(want), map[string]bool{}
	d.Lost = len(want)
	for _, o := range got {
		name := o.name()
		switch {
		case seen[name]:
			d.Repeated++
		case slices.Contains(wanted, name):
			d.Lost--
		case o.Reason == timeout || o.Partial:
			d.FalseTimeouts++
		default:
			d.Wrong++
		}
		seen[name] = true
	}
	return d
}

func names(outcomes []Outcome) (all []string) {
	for _, o := range outcomes {
		all = append(all, o.name())
	}
	return all
}
