//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// sources are named alike in every join, and each row's field by its source.
var sources = []string{"a", "b", "c"}

// mode is a join, told twice: as the workers' file, and to the checker.
type mode struct {
	name  string
	file  string
	rules check.Join
	timed bool
	// mirrored says that it reads the mirror of the site that has one.
	mirrored bool
	pack     int // records and rows in a message
	// memory, unless empty, is the workers' --memory.
	memory string
	// reader is the file of a second join, in a chain.
	reader string
	// trial is nil unless the mode needs an input or a judge of its own.
	trial func(plain) trial
	// sites, if it has any, each get a round of a mode with a trial. Otherwise the seed picks one.
	sites []site
	// faults, if it has any, are those that only this mode can have. It gets each, in place of the outage.
	faults deck
}

func (m mode) newTrial(random *rand.Rand) trial {
	p := plain{&load{rules: m.rules, timed: m.timed, random: random}}
	if m.trial == nil {
		return p
	}
	return m.trial(p)
}

var allModes = slices.Concat(modes, pipelines, []mode{grown, grownFrom, aged, restored, cold})

var modes = []mode{
	{
		name: "one", pack: 1,
		rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: 4 * time.Second},
		file: `
sources: {a: {}, b: {}}
select: [k, "a:id as a", "b:id as b"]
timeout: 2s
retries: 1`,
	},
	{
		name: "optional", pack: 100,
		rules: check.Join{Match: "one", Optional: []bool{false, false, true}, Wait: 4 * time.Second},
		file: `
sources: {a: {}, b: {}, c: {optional: true}}
select: [k, "a:id as a", "b:id as b", "c:id as c"]
timeout: 4s
retries: 0`,
	},
	{
		name: "all", pack: 1,
		rules: check.Join{Match: "all", Optional: []bool{false, true}, Wait: 4 * time.Second},
		file: `
match: all
sources: {a: {}, b: {optional: true}}
select: [k, "a:id as a", "b:id as b"]
timeout: 4s`,
	},
	{
		name: "collect", pack: 100,
		rules: check.Join{Match: "collect", Optional: []bool{false, false}, Wait: 4 * time.Second},
		file: `
match: collect
sources: {a: {}, b: {}}
select: [k, "a:id as a", "b:id as b"]
timeout: 4s`,
	},
	{
		// No outage is as long as idle, so only the records move this clock.
		name: "event-time", pack: 10, timed: true,
		rules: check.Join{Match: "all", Optional: []bool{true, false}, Wait: time.Second},
		file: `
match: all
sources: {a: {time: at, optional: true}, b: {time: at}}
select: [k, "a:id as a", "b:id as b"]
timeout: 1s
lateness: 10s
idle: 1d`,
	},
	{
		// A cluster stamps a message before it has stored it, so the router's
		// clock can be a little past a record that it has yet to see.
		name: "from", pack: 1,
		rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: 4 * time.Second, Slack: 500 * time.Millisecond},
		file: `
sources:
  a: {from: {subject: own.a, create: true}}
  b: {from: {subject: own.b, create: true}}
select: [k, "a:id as a", "b:id as b"]
timeout: 2s
retries: 1`,
	},
	{
		name: "mirror", pack: 1, mirrored: true,
		rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: time.Second},
		file: `
sources:
  a: {from: {stream: MIRROR, subject: own.a}}
  b: {from: {stream: MIRROR, subject: own.b}}
select: [k, "a:id as a", "b:id as b"]
timeout: 500ms
retries: 1`,
	},
}

// pickModes returns the modes with the given names, or all for none. A pack
// other than zero replaces their own.
func pickModes(names []string, pack int) (picked []mode, _ error) {
	if len(names) == 0 {
		names = modeNames()
	}
	for _, name := range names {
		i := slices.Index(modeNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("there is no mode %q: choose from %s", name, strings.Join(modeNames(), ", "))
		}
		m := allModes[i]
		if pack > 0 {
			m.pack = pack
		}
		picked = append(picked, m)
	}
	return picked, nil
}

func modeNames() (names []string) {
	for _, m := range allModes {
		names = append(names, m.name)
	}
	return names
}
