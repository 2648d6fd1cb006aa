// Package simulation holds only tests. They run real owners, committers and routers
// in virtual time, on a JetStream in memory that loses, delays and repeats, and
// judge what was stored against a core that nothing disturbed.
package simulation
