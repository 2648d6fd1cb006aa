package nexmark

import (
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
)

// Query is one of Nexmark's queries, on a number of records.
type Query struct {
	Name string
	// SQL's tables are the sources that the query reads, and perhaps [Side].
	SQL flink.Query

	// ByArrival says that the windows go by the time of arrival. Two runs then agree only in each bidder's total.
	ByArrival bool

	before  []string // the join files that come before the last in a chain
	model   func(q Query, emit func(row []byte))
	records int
}

// Queries lists them all, with no records.
var Queries = []Query{
	{Name: "q3", SQL: q3SQL, model: q3},
	{Name: "q5", SQL: q5SQL, model: q5, before: []string{"counts", "hottest"}},
	{Name: "q7", SQL: q7SQL, model: q7, before: []string{"highest"}},
	{Name: "q8", SQL: q8SQL, model: q8},
	{Name: "q11", SQL: q11SQL, model: q11},
	{Name: "q12", SQL: q12SQL, model: q12, ByArrival: true},
	{Name: "q13", SQL: q13SQL, model: q13},
	{Name: "q20", SQL: q20SQL, model: q20},
}

func (q Query) String() string { return q.Name }

// Sized returns the query on the first so many events that it reads.
func (q Query) Sized(records int) Query {
	q.records = records
	return q
}

// Size is how many events the query reads. The static table's rows are not events.
func (q Query) Size() int { return q.records }

func (q Query) reads(name string) bool {
	return slices.ContainsFunc(q.SQL.Tables, func(t flink.Table) bool { return t.Name == name })
}

// Events yields the numbers of the events that the query reads, in the order of their times.
func (q Query) Events() iter.Seq[int] {
	var read [round]bool
	for place := range read {
		read[place] = q.reads(Source(place))
	}
	return func(yield func(int) bool) {
		for n, left := 0, q.records; left > 0; n++ {
			if !read[n%round] {
				continue
			}
			if left--; !yield(n) {
				return
			}
		}
	}
}

func (q Query) eventsOf(source string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range q.Events() {
			if Source(n) == source && !yield(n) {
				return
			}
		}
	}
}

// SideKeys yields the keys of the static table, if the query reads it.
func (q Query) SideKeys() iter.Seq[int] {
	return func(yield func(int) bool) {
		for key := 0; q.reads(Side) && key < SideRows; key++ {
			if !yield(key) {
				return
			}
		}
	}
}
