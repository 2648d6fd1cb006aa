//go:build unix

package main

// site is an arrangement of servers. Every stream has a replica on each of them.
type site struct {
	name    string
	servers int
}

var (
	threeServers = site{name: "three-servers", servers: 3}
	oneServer    = site{name: "one-server", servers: 1}
)
