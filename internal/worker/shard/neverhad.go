package shard

import "github.com/jetjoin/jetjoin/internal/record"

// noteRead reports the fields that the join reads, and that a source's first records all lacked.
func (o *owner) noteRead(source string, found *record.Reading) {
	if o.OnNeverHad != nil && !o.Spec.Routed() { // the router sees the records that it filters too
		for _, field := range o.replayer.core.Reader().NeverHad(found.Source) {
			o.OnNeverHad(source, field)
		}
	}
}
