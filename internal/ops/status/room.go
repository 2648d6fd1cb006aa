package status

import (
	"cmp"

	"github.com/nats-io/nats.go/jetstream"
)

// measureRoom works out whether the shard's log is full. The server keeps no record of the messages
// that it refuses, so this goes by the room that is left. The log counts as full with less than a
// fiftieth of max_bytes, which covers the room that an owner frees for a tick, or with less than
// two messages of its average size.
func (r *Shard) measureRoom(log *jetstream.StreamInfo, maxMessage uint64) {
	config, state := log.Config, log.State
	r.Full = config.MaxMsgs > 0 && state.Msgs >= uint64(config.MaxMsgs)
	if config.MaxBytes <= 0 {
		return
	}
	limit := uint64(config.MaxBytes)
	room := limit - min(state.Bytes, limit)
	r.tight = room < maxMessage
	r.Full = r.Full || room < max(limit/50, min(2*state.Bytes/cmp.Or(state.Msgs, 1), maxMessage))
}
