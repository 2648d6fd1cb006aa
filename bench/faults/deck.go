//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// How long a fault lasts.
const (
	brief = roster.LeaseTime / 4
	long  = roster.LeaseTime * 3 / 2
	// election is about how long a silent leader goes unreplaced.
	election = 7 * time.Second
	// targetWindow is the duplicate window of the stream that rows are forwarded to. It
	// outlasts every freeze, after which "once" rests on it.
	targetWindow = election + time.Second
)

// fault is one kind of harm. It is healed by the time inject returns.
type fault struct {
	name   string
	lasts  time.Duration
	inject func(strike) error
	// sites are where it can happen.
	sites []site
	cost  expense
}

// expense is about how long a fault takes to bring about and to get over.
type expense time.Duration

const cheap, dear = expense(time.Second), expense(6 * time.Second)

// deck is the kinds of fault that a run draws from.
type deck []fault

var (
	roomy  = []site{threeServers, oneServer, leafNode, mirror}
	nearby = []site{threeServers, oneServer}

	longFreeze = fault{"freeze a worker for longer than a lease", long, strike.freeze, roomy, cheap}
	tornCommit = fault{"fill the account's storage, tearing a commit", long, strike.fillAccount, []site{oneTight}, dear}
	// outage is longer than that window, and than several of any timeout or wait in a pipeline.
	outage = fault{"SIGKILL every worker, and stay down", targetWindow + time.Second, strike.killEveryone, roomy, dear}

	everyKind = deck{
		longFreeze,
		{"freeze a worker for less than a lease", brief, strike.freeze, roomy, cheap},
		{"SIGKILL a worker and replace it at once", roster.LeaseTime, strike.killAndReplace, roomy, cheap},
		{"SIGKILL a worker while it hands over", roster.LeaseTime, strike.killMidway, roomy, cheap},
		{"SIGKILL a worker and leave its shards to the rest", long, strike.kill, roomy, cheap},
		{"SIGTERM a worker", brief, strike.terminate, roomy, cheap},
		{"scale 1 → 5 → 2", 2 * brief, strike.scale, roomy, cheap},
		{"cut every connection", 0, strike.cutAll, roomy, cheap},
		{"black-hole a worker", long, strike.blackHole, roomy, cheap},
		{"lose a worker's replies", brief, strike.deafenWorker, roomy, cheap},
		{"lose the feeder's replies", brief, strike.deafenFeeder, roomy, cheap},
		{"add a slow worker", 2 * roster.LeaseTime, strike.addSlowWorker, nearby, dear},

		{"SIGKILL the server that leads a stream", brief, strike.killLeader, []site{threeServers}, dear},
		{"freeze the server that leads a stream", election, strike.freezeLeader, []site{threeServers}, dear},
		{"restart every server", 0, strike.restartServers, nearby, dear},

		tornCommit,
		{"fill the server's storage, tearing a commit", long, strike.fillServer, []site{oneTight}, dear},
		{"fill the storage, tearing a commit, and SIGKILL a worker", long, strike.fillAndKill, []site{oneTight}, dear},
		{"fill the account's storage on three replicas", roster.LeaseTime, strike.fillAccount, []site{threeTight}, dear},
		{"fill the servers' storage on three replicas", roster.LeaseTime, strike.fillServer, []site{threeTight}, dear},

		{"cut the workers' leaf link", long, strike.cutLink, []site{leafNode}, dear},
		{"stall the workers' leaf link", long, strike.stallLink, []site{leafNode}, dear},
		{"cut the mirror off for ten timeouts", mirrorLag, strike.cutLink, []site{mirror}, dear},
		{"stall the mirror for ten timeouts", mirrorLag, strike.stallLink, []site{mirror}, dear},
	}
)

func (d deck) filter(keep func(fault) bool) deck {
	return slices.DeleteFunc(slices.Clone(d), func(f fault) bool { return !keep(f) })
}

// deal returns n faults, starting with one of each kind. After that the dear ones
// come a quarter as often as the others.
func (d deck) deal(n int, random *rand.Rand) (dealt []fault) {
	for hand := 0; len(dealt) < n; hand++ {
		kinds := d.filter(func(f fault) bool { return f.cost == cheap || hand%4 == 0 })
		for _, i := range random.Perm(len(kinds)) {
			dealt = append(dealt, kinds[i])
		}
	}
	return dealt[:n]
}
