package shard

import (
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// forwarderNotes gathers the headers that tell the forwarder about the rows of the next
// message. A join gets only those that it needs, and one without output.subject gets none.
type forwarderNotes struct {
	join    string
	cohorts *forwarding.Cohorts // nil unless packs are forwarded whole

	fingerprinted, revised, ordered bool
	fingerprints, revisions, orders row.Notes

	note []byte // scratch
}

func newForwarderNotes(join *spec.Spec) forwarderNotes {
	if join.Output.Subject == "" {
		return forwarderNotes{}
	}
	n := forwarderNotes{join: join.Name, revised: spec.Revises(join)}
	if n.fingerprinted = join.Routed() && !n.revised; join.Output.Pack > 1 {
		n.cohorts = forwarding.NewCohorts(join.Shards)
	} else if spec.FormOf(join) != spec.FormView { // where only one of a view's keys writes each key of a bucket
		_, n.ordered = names.BucketKey(join.Output.Subject)
	}
	return n
}

// add notes the next row of the message, given its JSON.
func (n *forwarderNotes) add(outcome *operator.Outcome, text []byte) {
	if n.cohorts != nil {
		n.cohorts.Add(outcome.RawKey())
	}
	if n.fingerprinted {
		n.note = report.Fingerprint(outcome, text).AppendNote(n.note[:0])
		n.fingerprints.Add(n.note)
	}
	if n.revised {
		n.note = report.Revision(outcome, text).AppendNote(n.note[:0])
		n.revisions.Add(n.note)
	}
	if n.ordered {
		n.orders.Add([]byte(report.Order(outcome).Text()))
	}
}

// take sets a message's headers, and begins the next message.
func (n *forwarderNotes) take(header nats.Header) {
	if n.cohorts != nil {
		header.Set(forwarding.CohortHeader, n.cohorts.Take())
	}
	n.fingerprints.Take(header, forwarding.FingerprintsHeader)
	n.revisions.Take(header, forwarding.RevisionsHeader)
	n.orders.Take(header, forwarding.OrderHeader)
}

// size returns how many bytes the notes of the message's rows have so far.
func (n *forwarderNotes) size() int {
	return n.fingerprints.Size() + n.revisions.Size() + n.orders.Size()
}

// sizeAlone returns the most that the notes of one row take, with the names of their headers.
func (n *forwarderNotes) sizeAlone() (size int) {
	const framing = len(": \r\n")
	if n.fingerprinted {
		size += len(forwarding.FingerprintsHeader) + framing + forwarding.FingerprintSize
	}
	if n.revised {
		size += len(forwarding.RevisionsHeader) + framing + forwarding.RevisionSize
	}
	if n.ordered {
		size += len(forwarding.OrderHeader) + framing + forwarding.OrderSize
	}
	return size
}

// reserve is the room that a message must leave for what the forwarder adds.
func (n *forwarderNotes) reserve() int {
	if !n.fingerprinted && !n.revised && !n.ordered {
		return 0
	}
	return forwarding.LabelRoom + len(n.join)
}

// letterNotes makes the headers that tell the forwarder about a dead letter.
type letterNotes struct{ join *spec.Spec }

// header returns the headers of the shard's letter with the given number, and the room that the letter must
// leave for what the forwarder adds. A join without output.dead needs neither.
func (n letterNotes) header(outcome *operator.Outcome, l *deadletter.Letter, number uint64) (_ nats.Header, reserve int) {
	if n.join.Output.Dead == "" {
		return nil, 0
	}
	var place row.Places
	place.Add(row.Place{Number: number, Time: outcome.Time()})
	header := nats.Header{row.Header: {place.Take()}}
	if len(l.Key) > 0 {
		header.Set(names.KeyHeader, names.KeyText(l.Key))
	}
	if n.join.Routed() {
		fingerprint := report.LetterFingerprint(outcome, l, spec.FormOf(n.join))
		header.Set(forwarding.FingerprintsHeader, string(forwarding.AppendFingerprints(nil, fingerprint)))
	}
	return header, forwarding.LabelRoom + len(forwarding.Letters.Sender(n.join.Name))
}
