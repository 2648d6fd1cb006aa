package forwarding

import (
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Route is one of the two things that a join can forward. Each has its own forwarders, one for each [Lane], so
// that a target which takes nothing holds up only its own route. To a forwarder, a dead letter is a row.
type Route int

// The routes.
const (
	Rows    Route = iota // to output.subject, with a view's removals
	Letters              // to output.dead
)

// Routes has every route.
var Routes = []Route{Rows, Letters}

func pick[T any](r Route, ofRows, ofLetters T) T {
	if r == Letters {
		return ofLetters
	}
	return ofRows
}

// Setting names the setting that says where the route leads.
func (r Route) Setting() string { return pick(r, "output.subject", "output.dead") }

// Subject returns that setting's value, which is empty if the join does not have the route.
func (r Route) Subject(join *spec.Spec) string { return pick(r, join.Output.Subject, join.Output.Dead) }

// Noun is what users call one of the route's messages.
func (r Route) Noun() string { return pick(r, "row", "dead letter") }

// Forwarder is what users call the route's forwarder.
func (r Route) Forwarder() string { return pick(r, "forwarder", "forwarder of dead letters") }

// Stream names the stream that output.create makes for the route, unless it leads to a bucket.
func (r Route) Stream(join string) string {
	return pick(r, names.TargetStream, names.DeadTargetStream)(join)
}

// Filter matches the route's messages in the output stream.
func (r Route) Filter(join string) string { return pick(r, names.Rows, names.DeadLetters)(join) }

// Sender is the start of each Nats-Msg-Id. It keeps the routes apart in a stream that holds both.
func (r Route) Sender(join string) string { return pick(r, join, join+"_dead") }

// Counted returns how many of the route's messages a shard had stored by a mark.
func (r Route) Counted(m *mark.Mark) uint64 {
	return pick(r, (*mark.Counts).StoredRows, (*mark.Counts).StoredLetters)(&m.Counts)
}

// Torn returns the most of the route's messages that are stored before a mark, and that the mark does not count.
func (r Route) Torn(m *mark.Mark) uint64 {
	return pick(r, m.Torn.Rows, m.Torn.Letters).Count + uint64(len(m.Torn.Strays))
}
