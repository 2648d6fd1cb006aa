package check

import (
	"fmt"
	"slices"
	"time"
)

const notFound = "not_found"

// Story is all that a lookup was fed. Each batch was stored before the next was sent.
type Story struct {
	Tables  []Table
	Batches []Batch
}

// Table is a required table.
type Table struct {
	// Keys is how many it can have. A record asks for its own key modulo that.
	Keys int
	// Lossy says that it keeps no history, so a row may see a later state in place of its own.
	Lossy bool
}

// Batch is records, or changes to different keys of one table.
type Batch struct {
	Records []Record
	Changes []Change
	// JetStream stamped each between Sent and Stored.
	Sent, Stored time.Time
}

// Change gives a key a version, unless it deletes the key.
type Change struct {
	Table, Key, Version int
	Deletes             bool
}

// absent is the version of a key that a table lacks.
const absent = -1

// state is what a key of a table holds from a batch on.
type state struct{ batch, version int }

// Compare returns how the output differs from what the story calls for, and a line about each of
// the first few records where it does. A row's IDs are its record's, and then each table's version.
func (s Story) Compare(wait time.Duration, output []Outcome) (total Differences, examples []string) {
	outcomes := map[int][]Outcome{}
	for _, o := range output {
		outcomes[o.IDs[0]] = append(outcomes[o.IDs[0]], o)
	}
	lives := s.lives()
	for n, batch := range s.Batches {
		for _, r := range batch.Records {
			var asked [][]state
			for t, table := range s.Tables {
				asked = append(asked, lives[t][r.Key%table.Keys])
			}
			d := s.judge(n, wait, asked, outcomes[r.ID])
			if total.Add(d); !d.None() && len(examples) < mostExamples {
				examples = append(examples, fmt.Sprintf("record %d with key %d in batch %d gave %+v, and its keys went through %+v", r.ID, r.Key, n, outcomes[r.ID], asked))
			}
			delete(outcomes, r.ID)
		}
	}
	total.Wrong += len(outcomes)
	return total, examples
}

// lives returns the states of each key of each table, in order.
func (s Story) lives() (lives [][][]state) {
	for _, table := range s.Tables {
		lives = append(lives, slices.Repeat([][]state{{{-1, absent}}}, table.Keys))
	}
	for n, batch := range s.Batches {
		for _, c := range batch.Changes {
			if c.Deletes {
				c.Version = absent
			}
			lives[c.Table][c.Key] = append(slices.Clip(lives[c.Table][c.Key]), state{n, c.Version})
		}
	}
	return lives
}

// judge is Compare for one record of a batch, which asks for keys with the given lives.
func (s Story) judge(batch int, wait time.Duration, lives [][]state, got []Outcome) (d Differences) {
	if len(got) == 0 {
		return Differences{Lost: 1}
	}
	d.Repeated = len(got) - 1
	views, mayMiss := s.chances(batch, wait, lives)
	switch o := got[0]; {
	case o.Reason == notFound && !mayMiss:
		d.FalseMisses++
	case o.Reason == notFound:
	case o.Reason != "" || o.Partial:
		d.Wrong++
	case !slices.ContainsFunc(views, func(v view) bool { return v.shows(o.IDs[1:]) }):
		d.WrongVersions++
	}
	return d
}

// chances returns what the tables may look like when a record gets its row, and whether it may
// get none. It gets it as soon as they all have its keys, unless that is after the wait.
func (s Story) chances(batch int, wait time.Duration, lives [][]state) (views []view, mayMiss bool) {
	moments := []int{batch}
	for _, change := range slices.Concat(lives...) {
		if change.batch > batch {
			moments = append(moments, change.batch)
		}
	}
	slices.Sort(moments)
	own := s.Batches[batch]
	for _, moment := range moments {
		then := s.Batches[moment]
		if then.Sent.Sub(own.Stored) > wait {
			break
		}
		v := s.viewAt(moment, lives)
		if views = append(views, v); !slices.Contains(slices.Concat(v...), absent) {
			return views, moment != batch && then.Stored.Sub(own.Sent) >= wait
		}
	}
	return views, true
}

// view has, for each table, the versions that it may show.
type view [][]int

func (s Story) viewAt(batch int, lives [][]state) view {
	v := make(view, len(lives))
	for t, life := range lives {
		for _, st := range life {
			if st.batch <= batch {
				v[t] = []int{st.version}
			} else if s.Tables[t].Lossy {
				v[t] = append(v[t], st.version)
			}
		}
	}
	return v
}

func (v view) shows(versions []int) bool {
	return slices.EqualFunc(v, versions, slices.Contains)
}
