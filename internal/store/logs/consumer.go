package logs

import (
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// pullExpiry is shorter than a lease, so that the open pull of a frozen owner
// is gone by the time another takes over.
const pullExpiry = 2 * time.Second

// pullBytes is what the pulls of all a join's shards together ask for, unless their
// messages are larger than a shard's share of it.
const pullBytes = 16 << 20

// ownersConsumer returns the consumer through which a shard's owner reads its log.
func ownersConsumer(log natsx.Stream, shards int) *natsx.Durable {
	consumer := &natsx.Durable{Stream: log, PullExpiry: pullExpiry, Config: jetstream.ConsumerConfig{
		Durable:   names.Consumer,
		AckPolicy: jetstream.AckExplicitPolicy,
		// The join decides on timeouts itself, and the owner limits what is un-acked.
		AckWait:       time.Hour,
		MaxAckPending: -1,
		MaxDeliver:    -1,
	}}
	if shards > 8 {
		consumer.PullBytes = max(pullBytes/shards, 32<<10)
	}
	return consumer
}
