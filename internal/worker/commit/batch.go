package commit

import (
	"bytes"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// batch has one claim for each of its lanes: the mark of that lane's last part.
type batch struct {
	messages []*nats.Msg
	lanes    []*Lane
	claims   []output.Claim
}

// assemble makes a batch of parts, less what a torn batch has stored of them. The
// parts of a lane must stand together.
func (c *Committer) assemble(parts []Part) (b batch) {
	var torn mark.Torn
	for _, part := range parts {
		lane := part.lane
		if len(b.lanes) == 0 || b.lanes[len(b.lanes)-1] != lane {
			b.lanes, b.claims = append(b.lanes, lane), append(b.claims, output.Claim{Shard: lane.shard, Previous: lane.previous})
			torn = mark.Torn{Rows: mark.Surplus{Count: lane.torn.Rows.Count}, Letters: mark.Surplus{Count: lane.torn.Letters.Count}, Strays: lane.torn.Strays}
		}
		if torn.Count() == 0 {
			b.messages = append(b.messages, part.Messages...)
		} else {
			b.messages = c.appendUnstored(b.messages, part.Messages, &torn)
		}
		claimed := *part.Mark // a copy, since a try that timed out may still be on its way
		claimed.Torn = torn
		b.claims[len(b.claims)-1].Mark = &claimed
	}
	return b
}

// appendUnstored leaves out the rows and dead letters that torn has.
// It goes by rows and not by messages, because another owner packs them differently.
func (c *Committer) appendUnstored(dst, messages []*nats.Msg, torn *mark.Torn) []*nats.Msg {
	for _, msg := range messages {
		rest := &nats.Msg{Subject: msg.Subject, Header: maps.Clone(msg.Header)}
		var kept row.Places
		places := row.Read(msg.Header)
		for i, line := range slices.Collect(bytes.Lines(msg.Data)) {
			if torn.Skip(line, names.IsDead(c.config.Join, msg.Subject)) {
				continue
			}
			if rest.Data = append(rest.Data, line...); i < len(places) {
				kept.Add(places[i])
			}
		}
		if kept.Size() > 0 {
			rest.Header[row.Header] = []string{kept.Take()}
		}
		if len(rest.Data) > 0 {
			dst = append(dst, rest)
		}
	}
	return dst
}
