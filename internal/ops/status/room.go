package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/roster"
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
	r.MaxBytes = config.MaxBytes
	r.tight = room < maxMessage
	r.Full = r.Full || room < max(limit/50, min(2*state.Bytes/cmp.Or(state.Msgs, 1), maxMessage))
}

// streamLimit is in the server's error when a stream has reached a limit of its own, and
// byteLimit when that limit is max_bytes. Workers announce the error's text.
const streamLimit, byteLimit = "maximum ", "maximum bytes"

// blockedBy returns why the workers can store nothing, or "" if they can. It returns
// [natsx.FullStorage] for each of the server's ways to say that.
func blockedBy(ctx context.Context, s *store.Store, workers roster.Roster) (why string) {
	for _, m := range workers.Members {
		why = cmp.Or(why, m.Blocked)
	}
	if strings.Contains(why, natsx.ErrFull.Error()) && !strings.Contains(why, streamLimit) {
		return natsx.FullStorage
	}
	settled := slices.ContainsFunc(workers.Members, func(m roster.Member) bool { return hasSettled(m.Started, workers.Time) })
	if why == "" && !settled && workers.Silenced() && s.Output.OutOfRoom(ctx) {
		return natsx.FullStorage
	}
	return why
}

// collectOutputRoom works out whether a full output stream blocks the join. A worker that has been
// refused says so. Until some worker has had the time to try, this goes by the room that is left.
func (r *Report) collectOutputRoom(ctx context.Context, s *store.Store) error {
	refused, untried := strings.Contains(r.Blocked, byteLimit), r.Blocked == "" && r.Backlog > 0 && !r.hasSettledWorker()
	if !refused && !untried {
		return nil
	}
	out, err := s.NATS.Stream(names.OutStream(r.Join)).Info(ctx)
	if err != nil {
		return err
	}
	if r.OutputFull = out.Config.MaxBytes > 0 && (refused || lacksRoomForACommit(out)); r.OutputFull {
		r.Blocked = fmt.Sprintf("the output stream %s has reached its max_bytes of %s", out.Config.Name, humanize.Bytes(uint64(out.Config.MaxBytes)))
	} else if refused {
		r.Blocked = "" // the limit has just been taken off
	}
	return nil
}

// lacksRoomForACommit reports whether an output stream has no room for the smallest batch of a
// shard with a backlog, which is a hundred messages unless they are large.
func lacksRoomForACommit(out *jetstream.StreamInfo) bool {
	limit, average := uint64(out.Config.MaxBytes), out.State.Bytes/cmp.Or(out.State.Msgs, 1)
	return limit-min(out.State.Bytes, limit) < max(2*average, min(100*average, limit/8))
}
