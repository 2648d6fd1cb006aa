package provision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// limitError says that the cluster or the account has no place for streams with so many replicas.
type limitError struct {
	error
	replicas int
}

func (e *limitError) Unwrap() error { return e.error }

// check refuses only what the server is sure to refuse.
func (p *plan) check() error {
	limits := p.tier.Limits
	if limits == (jetstream.AccountLimits{}) {
		return nil // there is no such tier, or the info has left it out
	}
	for _, st := range p.steps {
		switch limit := st.want.MaxBytes; {
		case !st.changes():
		case limits.MaxBytesRequired && limit <= 0:
			return fmt.Errorf("%s has max_bytes_required, and the join file has no max_bytes: add it, and each of %d streams reserves up to that much", p.owner, len(p.steps))
		case limits.StoreMaxStreamBytes > 0 && limit > limits.StoreMaxStreamBytes:
			return fmt.Errorf("%s allows a stream %s (disk_max_stream_bytes), and max_bytes is %s: lower it, or have the limit raised",
				p.owner, size(limits.StoreMaxStreamBytes), size(p.join.MaxBytes))
		}
	}
	before, after := p.usage()
	if others := max(p.tier.Streams-before.streams, 0); limits.MaxStreams > 0 && after.streams > before.streams && others+after.streams > limits.MaxStreams {
		return fmt.Errorf("%s allows %d streams (max_streams) and has %d others, but %s", p.owner, limits.MaxStreams, others, p.needsStreams())
	}
	grows := after.reserved > before.reserved || after.streams > before.streams
	if others := max(int64(p.tier.ReservedStore)-before.bytes, 0); limits.MaxStore >= 0 && grows && others+max(after.reserved, 1) > limits.MaxStore {
		return fmt.Errorf("%s allows %s on disk (max_file) and other streams reserve %s, but %s", p.owner, size(limits.MaxStore), size(others), p.needsBytes())
	}
	return nil
}

// explain names the limit behind a refusal that check could not foresee.
func (p *plan) explain(err error) error {
	switch limits := p.tier.Limits; {
	case natsx.IsRefusal(err, natsx.CodeNoTier):
		return fmt.Errorf("the account has no tier for replicas: %d, only %s: change replicas, or have that tier added (%w)",
			p.replicas, strings.Join(slices.Sorted(maps.Keys(p.tiers)), ", "), err)
	case natsx.IsRefusal(err, natsx.CodeTooManyStreams):
		return fmt.Errorf("%s allows %d streams (max_streams), but %s (%w)", p.owner, limits.MaxStreams, p.needsStreams(), err)
	case natsx.IsRefusal(err, natsx.CodeCannotReserve) && limits.MaxStore >= 0:
		return fmt.Errorf("there is too little left of the server's max_file_store or of the %s that %s allows (max_file): %s (%w)",
			size(limits.MaxStore), p.owner, p.needsBytes(), err)
	case natsx.IsRefusal(err, natsx.CodeCannotReserve), natsx.IsRefusal(err, natsx.CodeNoPlacement) && strings.Contains(err.Error(), "storage"):
		return fmt.Errorf("there is too little left of the server's max_file_store: %s (%w)", p.needsBytes(), err)
	case natsx.IsRefusal(err, natsx.CodeNoPlacement):
		return fmt.Errorf("the join needs %d streams on %d servers each, and the cluster cannot place them (%w)", len(p.steps), p.replicas, err)
	}
	return err
}

func (p *plan) needsStreams() string {
	return fmt.Sprintf("the join needs %d, of which %d are its shards' logs: lower shards, or have the limit raised", len(p.steps), p.join.Shards)
}

func (p *plan) needsBytes() string {
	_, after := p.usage()
	if after.bytes == 0 {
		return "the join needs room that no stream has reserved: have the limit raised"
	}
	need := size(after.bytes)
	if after.reserved > after.bytes {
		need = fmt.Sprintf("%s, or %s for each of %d replicas", size(after.reserved), need, p.replicas)
	}
	return fmt.Sprintf("the join needs %s, because max_bytes of %s is reserved for each shard's log and for its other streams: "+
		"lower max_bytes or shards, or have the limit raised", need, size(p.join.MaxBytes))
}

// size words a number of bytes, exactly enough to tell 25 MB from 25 MiB.
func size(bytes int64) string {
	return strings.TrimSpace(humanize.SIWithDigits(float64(bytes), 2, "B"))
}
