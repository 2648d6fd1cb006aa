// Package shardlog is the format of a shard's log: what its messages hold, and
// the events that they decode to.
package shardlog

import (
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/stored"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Entry is a message of a log, or of a stream that the router reads.
type Entry = stored.Entry

// Kind tells apart the entries that jetjoin itself appends to a log.
type Kind string

// The kinds of entry besides producers' messages.
const (
	Tick   Kind = "tick"   // empty: only its stamp matters
	Router Kind = "router" // a bundle of records from the user's streams, or from files
	Retry  Kind = "retry"  // a bundle of dead letters fed in again
)

// Subject is where entries of this kind are stored in a shard's log.
func (k Kind) Subject(join string, shard int) string { return names.Log(join, shard, string(k)) }

// Headers of packed messages, and of those from jetjoin's feeder.
const (
	ContentType = "Content-Type"
	Packed      = "application/x-ndjson"
	// FeederID starts each Nats-Msg-Id that the feeder makes up.
	FeederID = "jj-"
)

// saysPacked reports whether a header marks its message as holding a record a line.
func saysPacked(name string, values []string) bool {
	if !strings.EqualFold(name, ContentType) || len(values) == 0 {
		return false
	}
	mediaType, _, _ := strings.Cut(values[0], ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), Packed)
}

// PublishSubject is the subject that files are fed to for a source with from.
// The source's name stands in for each wildcard.
func PublishSubject(source spec.Source) string {
	return strings.NewReplacer("*", source.Name, ">", source.Name).Replace(source.From.Subject)
}
