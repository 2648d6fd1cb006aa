// Package workload makes the benchmark's records and knows what must come of them.
//
// Every record is a pure function of its number, so that no copy of the input
// burdens the garbage collector while a contender is timed. Pair i is record 2i
// of the left source and record 2i+1 of the right.
package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

// Shards is how many shards every workload has.
const Shards = 8

// The two sources, and the stream that output.subject leads to.
const (
	Left   = "left"
	Right  = "right"
	Target = "rows"
)

// Workload describes an input.
type Workload struct {
	Name  string
	Match join.Match
	// Bytes is the exact size of each record.
	Bytes int
	// Apart is how many records lie between partners. It must be even. Half as
	// many are waiting at any moment.
	Apart int
	// Unmatched gives the records of every tenth pair different keys.
	Unmatched bool
	// Skewed draws keys from a Zipf distribution. Otherwise no two pairs share one.
	Skewed bool
	// Sieved gives each source a where that filters out nine records in ten.
	Sieved bool

	pairs int
}

// Basic is the workload that the others each change in one respect.
var Basic = Workload{Name: "basic", Match: join.MatchOne, Bytes: 100}

// Variants are the other workloads.
var Variants = []Workload{
	{Name: "large", Match: join.MatchOne, Bytes: 1000},
	{Name: "far", Match: join.MatchOne, Bytes: 100, Apart: 100_000},
	{Name: "unmatched", Match: join.MatchOne, Bytes: 100, Unmatched: true},
	// Under match: one, a hot key's records would be each other's duplicates.
	{Name: "skewed", Match: join.MatchAll, Bytes: 100, Skewed: true},
	{Name: "all", Match: join.MatchAll, Bytes: 100},
	{Name: "collect", Match: join.MatchCollect, Bytes: 100},
}

// Catalog lists every workload.
var Catalog = slices.Concat([]Workload{Basic}, Variants)

func (w Workload) String() string { return w.Name }

// Sized returns the workload with this many records, rounded down to whole pairs.
func (w Workload) Sized(records int) Workload {
	w.pairs = records / 2
	return w
}

// Size is how many records the workload has, without the closers.
func (w Workload) Size() int { return 2 * w.pairs }

// Window is how long after a left record its partner may be dated.
func (w Workload) Window() time.Duration {
	lag := time.Duration(w.lag()) * time.Millisecond
	if w.Skewed {
		return lag // any wider, and a hot key's pairs would match each other
	}
	return lag + time.Second
}

// lag is the milliseconds between partners: the input has one record in each.
func (w Workload) lag() int { return w.Apart + 1 }

// Layout is how a workload's records reach a join, and its rows leave it.
type Layout struct {
	// Pack is the most records or rows in one message.
	Pack int
	// Routed puts each source in a stream of its own, for the router to read.
	Routed bool
}

// UserSubject is that of a source's own stream, or of the [Target].
func UserSubject(join, part string) string { return join + "." + part }

// UserStream is the name of the user's stream that holds such a subject.
func UserStream(join, part string) string { return join + "_" + part }

// JoinFile returns the join file for the workload, with the rows left in the join's output stream.
func (w Workload) JoinFile(name string, layout Layout, replicas int) []byte {
	from := func(string) string { return "" }
	if layout.Routed {
		from = func(source string) string {
			return ", from: {subject: " + UserSubject(name, source) + ", create: true}"
		}
	}
	return w.joinFile(name, replicas, from, fmt.Sprintf("pack: %d", layout.Pack))
}

// StreamsFile returns the join file for the path from a user's streams to a user's stream.
func (w Workload) StreamsFile(name string, replicas int) []byte {
	from := func(source string) string { return ", from: " + UserSubject(name, source) }
	return w.joinFile(name, replicas, from, "subject: "+UserSubject(name, Target))
}

func (w Workload) joinFile(name string, replicas int, from func(source string) string, output string) []byte {
	var wait, window, where string
	if w.Match == join.MatchOne {
		wait = fmt.Sprintf("timeout: %dms\nretries: 0", w.Window().Milliseconds())
	} else {
		window = fmt.Sprintf(", before: 0s, after: %dms", w.Window().Milliseconds())
	}
	if w.Sieved {
		where = ", where: id % 10 == 0"
	}
	// With a long idle, the age of a backlog cannot move the clock.
	return fmt.Appendf(nil, `name: %s
key: id
match: %s
%s
idle: 1d
shards: %d
replicas: %d
sources:
  left: {time: ts%s%s}
  right: {time: ts%s%s%s}
select: [id, "left:text as left", "right:text as right"]
output: {%s}
`, name, w.Match, wait, Shards, replicas, from(Left), where, from(Right), where, window, output)
}
