package shard

import (
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// forwarderNotes gathers the headers that tell the forwarder about the rows of the next
// message. A join gets only those that it needs, and one without output.subject gets none.
type forwarderNotes struct {
	join    string
	cohorts *forwarding.Cohorts // nil unless packs are forwarded

	fingerprinted bool
	fingerprints  []byte

	ordered bool
	order   forwarding.Order
}

func newForwarderNotes(join *spec.Spec) forwarderNotes {
	if join.Output.Subject == "" {
		return forwarderNotes{}
	}
	n := forwarderNotes{join: join.Name, fingerprinted: join.Routed()}
	if join.Output.Pack > 1 {
		n.cohorts = forwarding.NewCohorts(join.Shards)
	} else {
		_, n.ordered = names.BucketKey(join.Output.Subject)
	}
	return n
}

func (n *forwarderNotes) add(row *operator.Outcome) {
	if n.cohorts != nil {
		n.cohorts.Add(row.RawKey())
	}
	if n.fingerprinted {
		n.fingerprints = forwarding.AppendFingerprints(n.fingerprints, report.Fingerprint(row))
	}
	if n.ordered {
		n.order = report.Order(row)
	}
}

// take sets a message's headers, and begins the next message.
func (n *forwarderNotes) take(header nats.Header) {
	if n.cohorts != nil {
		header.Set(forwarding.CohortHeader, n.cohorts.Take())
	}
	if n.fingerprinted {
		header.Set(forwarding.FingerprintsHeader, string(n.fingerprints))
		n.fingerprints = n.fingerprints[:0]
	}
	if n.ordered {
		header.Set(forwarding.OrderHeader, n.order.Text())
	}
}

// sizeWithAnother returns the size of the fingerprints header's value if one more row were added to the
// message.
func (n *forwarderNotes) sizeWithAnother() int {
	if !n.fingerprinted {
		return 0
	}
	return len(n.fingerprints) + forwarding.FingerprintSize
}

// reserve is the room that a message must leave for what the forwarder adds.
func (n *forwarderNotes) reserve() int {
	if !n.fingerprinted && !n.ordered {
		return 0
	}
	return forwarding.LabelRoom + len(n.join)
}
