package match

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// emitter hands outcomes to the operator's caller. It has one outcome, which it uses again and again.
type emitter struct {
	outcome outcome
	emit    operator.Emit
	stopped bool // emit has returned false
}

func newEmitter(emit operator.Emit, blank outcome) *emitter {
	e := &emitter{outcome: blank, emit: emit}
	e.outcome.Contents = &e.outcome
	return e
}

// begin starts the next outcome, about records that wait for partners.
func (e *emitter) begin(kind operator.Kind, missing records.SourceSet) *outcome {
	return e.outcome.reset(kind, missing, &e.outcome.waiting.Store)
}

// send hands the outcome to the caller as it is. A Row must come through the [rowMaker].
func (e *emitter) send() { e.stopped = e.stopped || !e.emit(&e.outcome.Outcome) }

// beginUnstored starts the outcome of a record that enters no store.
func (e *emitter) beginUnstored(kind operator.Kind, rec *record.Record, input int, key []byte) *outcome {
	o := e.outcome.reset(kind, 0, nil)
	o.unstored, o.unstoredKey = rec, key
	o.Members = append(o.Members, operator.Member{Position: rec.Position, Source: input, Settled: true})
	return o
}

// settle reports the fate of the record just read, which enters no store.
func (e *emitter) settle(kind operator.Kind, rec *record.Record, found *record.Reading) {
	e.beginUnstored(kind, rec, found.Source, found.RawKey)
	e.send()
}

// refuse reports the dead letter of a record that enters no store.
func (e *emitter) refuse(rec *record.Record, key []byte, reason record.Reason, detail string) {
	o := e.beginUnstored(operator.Dead, rec, spec.InputIndex(e.outcome.join, rec.Source), key)
	o.Reason, o.Detail = reason, detail
	e.send()
}

func (e *emitter) refuseWrongShard(rec *record.Record, found *record.Reading) {
	e.refuse(rec, found.RawKey, record.WrongShard, fmt.Sprintf(
		"the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, e.outcome.join.Shards, e.outcome.shard))
}
