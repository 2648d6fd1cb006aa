package commit

import (
	"bytes"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// batch is the messages of one commit. It has a claim for each writer that has parts in it. A claim
// holds the mark of that writer's last part.
type batch struct {
	messages []*nats.Msg
	writers  []*Writer
	claims   []output.Claim
}

// assemble makes a batch of parts, leaving out what a torn batch has already stored. The parts of
// each writer must be next to each other.
func (c *Committer) assemble(parts []Part) (b batch) {
	var torn mark.Torn
	for _, part := range parts {
		writer := part.writer
		if len(b.writers) == 0 || b.writers[len(b.writers)-1] != writer {
			b.writers, b.claims = append(b.writers, writer), append(b.claims, output.Claim{Shard: writer.shard, Previous: writer.previous})
			torn = mark.Torn{Rows: mark.Surplus{Count: writer.torn.Rows.Count}, Letters: mark.Surplus{Count: writer.torn.Letters.Count}, Strays: writer.torn.Strays}
		}
		if torn.Count() == 0 {
			b.messages = append(b.messages, part.Messages...)
		} else {
			b.messages = c.appendUnstored(b.messages, part.Messages, &torn)
		}
		claimed := *part.Mark // a copy, since a try that timed out may still be on its way
		if claimed.Torn = torn; torn.Count() > 0 {
			claimed.Torn.Oversize = writer.torn.Oversize
		}
		b.claims[len(b.claims)-1].Mark = &claimed
	}
	return b
}

// appendUnstored appends messages to dst, without the rows and dead letters that torn says are
// stored already. It goes by rows and not by messages, because another owner may have packed the
// rows differently.
func (c *Committer) appendUnstored(dst, messages []*nats.Msg, torn *mark.Torn) []*nats.Msg {
	for _, msg := range messages {
		if row.IsRemoval(msg.Header, msg.Data) {
			if !torn.Skip(nil, false) {
				dst = append(dst, msg)
			}
			continue
		}
		rest := &nats.Msg{Subject: msg.Subject, Header: maps.Clone(msg.Header)}
		var kept row.Places
		places, lines := row.Read(msg.Header), slices.Collect(bytes.Lines(msg.Data))
		stored := make([]bool, len(lines))
		for i, line := range lines {
			if stored[i] = torn.Skip(line, names.IsDead(c.config.Join, msg.Subject)); stored[i] {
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
			forwarding.LeaveOut(rest.Header, stored)
			dst = append(dst, rest)
		}
	}
	return dst
}
