//go:build unix

package main

import (
	"time"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
)

// site is an arrangement of servers. The join has a replica on each of them.
type site struct {
	name    string
	servers int
	// tight servers have little more storage than the round needs.
	tight bool
	// remote is who is on the far side of a leaf link, if anyone.
	remote party
}

type party int

const (
	nobody party = iota
	workers
	// producers publish to a stream on the leaf, and the join reads its mirror.
	producers
)

var (
	threeServers = site{name: "three-servers", servers: 3}
	oneServer    = site{name: "one-server", servers: 1}
	threeTight   = site{name: "three-tight-servers", servers: 3, tight: true}
	oneTight     = site{name: "one-tight-server", servers: 1, tight: true}
	leafNode     = site{name: "a-leaf-node", servers: 1, remote: workers}
	mirror       = site{name: "a-mirror", servers: 1, remote: producers}
)

func siteNames() (names []string) {
	for _, s := range []site{threeServers, oneServer, threeTight, oneTight, leafNode, mirror} {
		names = append(names, s.name)
	}
	return names
}

// hubDomain is the join's JetStream domain where there is a leaf.
const hubDomain = "hub"

// mostRecords bounds the load of a tight site: its storage grows with the load,
// and each fault there has to fill it.
func mostRecords(planned time.Duration) int {
	const perSecond = 500
	return int(planned.Seconds() * perSecond)
}

// config has room for some records, and for a round that takes longer than planned.
func (s site) config(records int) cluster.Config {
	config := cluster.Config{Size: s.servers}
	if s.remote != nobody {
		config.Domain = hubDomain
	}
	if s.tight {
		const spare, perRecord = 16 << 20, 2 << 10
		each := spare + int64(records)*perRecord
		config.Limits = cluster.Limits{Account: each * int64(s.servers), Server: each + spare}
	}
	return config
}
