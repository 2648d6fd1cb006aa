// Package join is the core of jetjoin: it reads join files, finds the keys of
// JSON records, matches them and times them out.
//
// It decides and does not act. A [Core] is given the records of one shard's log
// and the passing of time, and reports an [Outcome] for each decision. It has
// no connection, clock or goroutine, so the same log always gives the same
// outcomes, and a crashed worker's decisions can be made again.
//
// To run a join on NATS, use package worker.
package join
