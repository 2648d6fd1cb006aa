// Package forwarded reads how far the forwarder has got with a join's rows. It goes by
// what is stored, so it needs no running worker.
package forwarded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/target"
	"github.com/jetjoin/jetjoin/internal/version"
)

// State is how far a join's rows have come on their way to output.subject, or its dead letters on
// their way to output.dead. Its JSON form is what scripts read.
type State struct {
	Route forwarding.Route `json:"-"`
	// Subject is the setting's value that the forwarder is using, which may differ from that of the caller's
	// join file.
	Subject string `json:"subject"`
	// Streams are those that hold the subject.
	Streams []string `json:"streams"`

	// These count rows. Sent ones include those that the target had already, and those that
	// a bucket had a later row for. Expired ones were deleted from the output stream unsent.
	// Refused ones can never be sent, and stay in the output stream.
	Sent    uint64 `json:"sent"`
	Backlog uint64 `json:"backlog"`
	Expired uint64 `json:"expired"`
	Refused uint64 `json:"refused"`
	// Oldest is when the first row of the backlog was committed.
	Oldest time.Time `json:"oldest,omitzero"`

	LastExpiry  time.Time          `json:"last_expiry,omitzero"`
	LastRefusal forwarding.Refusal `json:"last_refusal,omitzero"`
	// Blocked says why no row can be sent, if none can.
	Blocked string `json:"blocked,omitempty"`
	// RestsOnWindow, unless empty, says why sending each row only once depends on a target stream's duplicate
	// window.
	RestsOnWindow string `json:"rests_on_window,omitempty"`
}

// Read returns the committed state of a route that a join has. It needs no worker.
func Read(ctx context.Context, s *store.Store, route forwarding.Route) (*State, error) {
	state := &State{Route: route, Subject: route.Subject(s.Spec), Streams: []string{}}
	for _, lane := range slices.Backward(route.Lanes(s.Topology())) {
		if part, err := count(ctx, s, lane); version.IsNewer(err) {
			state.Blocked = err.Error()
		} else if err != nil {
			return nil, err
		} else {
			state.add(part)
		}
	}
	if state.Subject == "" {
		return state, nil // the first forwarder is just starting
	}
	target, err := s.Target(route, state.Subject)
	if err != nil {
		return nil, err
	}
	streams, err := target.Find(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil { // whatever is wrong with the user's side, the rest of a status stands
		state.Blocked = err.Error()
	}
	for _, stream := range streams {
		state.Streams = append(state.Streams, stream.Stream)
	}
	state.RestsOnWindow = RestsOnWindow(streams)
	return state, nil
}

// add adds a lane's state. Of two texts, the one that is added last stands.
func (s *State) add(lane State) {
	s.Subject, s.Blocked = cmp.Or(lane.Subject, s.Subject), cmp.Or(lane.Blocked, s.Blocked)
	s.Sent, s.Backlog, s.Expired, s.Refused = s.Sent+lane.Sent, s.Backlog+lane.Backlog, s.Expired+lane.Expired, s.Refused+lane.Refused
	if s.Oldest.IsZero() || !lane.Oldest.IsZero() && lane.Oldest.Before(s.Oldest) {
		s.Oldest = lane.Oldest
	}
	if lane.LastExpiry.After(s.LastExpiry) {
		s.LastExpiry = lane.LastExpiry
	}
	if lane.LastRefusal.Time.After(s.LastRefusal.Time) {
		s.LastRefusal = lane.LastRefusal
	}
}

// count returns the counts of a lane's rows. It reads the marks first, then the output stream, and the forwarder's
// progress last, so that a row which is sent and trimmed meanwhile does not look expired.
func count(ctx context.Context, join *store.Store, lane forwarding.Lane) (s State, _ error) {
	outbox, made := join.Output.Outbox(lane), make([]uint64, join.Topology().Count())
	err := EachMark(ctx, outbox, lane.Shards(len(made)), func(shard int, m *mark.Mark, _ uint64) { made[shard] = lane.Counted(m) })
	if err != nil {
		return s, err
	}
	held, err := outbox.Held(ctx)
	if err != nil {
		return s, err
	}
	p, _, err := outbox.Progress(ctx)
	if errors.Is(err, natsx.ErrNotFound) || errors.Is(err, forwarding.ErrUnreadable) {
		s.Backlog = held
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.Subject = p.Subject
	s.Sent, s.Expired, s.Refused, s.LastExpiry, s.LastRefusal = p.Sent, p.Expired, p.Refused, p.LastExpiry, p.LastRefusal

	var began uint64
	for _, settled := range p.Ahead {
		if tally := &p.Shards[settled.Shard]; settled.Seq > tally.After {
			tally.Rows += settled.Rows
		}
	}
	for shard, tally := range p.Shards {
		s.Backlog, began = s.Backlog+made[shard]-min(tally.Rows, made[shard]), max(began, tally.After)
	}
	oldest, err := outbox.NextRow(ctx, p.Next)
	if err != nil && !errors.Is(err, natsx.ErrNotFound) {
		return s, err
	}
	// The forwarder counts expired rows only when it reaches a mark, and a blocked or slow forwarder may not
	// get that far. So estimate them here: if every settled row has been trimmed, and the backlog is more rows
	// than the stream can be holding, the excess has expired.
	most := held
	if lane.Route == forwarding.Rows {
		most *= mostInMessage(join.Spec, &oldest, p.Shards)
	}
	if s.Backlog > most {
		if first, err := outbox.NextRow(ctx, 1); errors.Is(err, natsx.ErrNotFound) || err == nil && first.Seq >= p.Next {
			s.Expired, s.Backlog, s.LastExpiry = s.Expired+s.Backlog-most, most, time.Now().UTC()
		}
	}
	if err == nil && oldest.Seq < began { // rows from before forwarding began, at most
		s.Backlog += min(began-oldest.Seq, held)
	}
	if s.Backlog > 0 {
		s.Oldest, s.Blocked = oldest.Stamp.UTC(), p.WhyBlocked()
	}
	return s, nil
}

// RestsOnWindow says why sending each row only once depends on the duplicate window of one
// of the target's streams. It returns "" if no stream has that weakness.
func RestsOnWindow(streams []target.Stream) string {
	for _, stream := range streams {
		if stream.Forgets != "" {
			return fmt.Sprintf("stream %s %s, so a row that it has dropped may be sent again if the forwarder is away for longer than its duplicate window of %s",
				stream.Stream, stream.Forgets, stream.Window)
		}
	}
	return ""
}
