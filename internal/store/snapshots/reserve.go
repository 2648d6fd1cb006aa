package snapshots

import (
	"context"
	"crypto/rand"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Reserve is filler that a join keeps in its object store, to delete when the storage is full.
// Without it a full storage could never be freed: a log can be trimmed only after a snapshot, and a
// snapshot takes room.
type Reserve struct {
	join            *catalog.Join
	stream, subject string
	chunk           int64
	// needless says that the object store has max_bytes, so the server already reserves room for it. Filler
	// would only use that room up.
	needless bool
}

// Reserve returns the join's reserve, which all its workers share.
func (s *Objects) Reserve() *Reserve {
	return &Reserve{join: s.join, stream: names.ObjectStream(s.join.Spec.Name), subject: names.Reserve(s.join.Spec.Name), chunk: min(64<<10, s.join.NATS.MaxPayload()/2)}
}

func (r *Reserve) chunks(ctx context.Context) (int64, error) {
	info, err := r.join.NATS.Stream(r.stream).Info(ctx, jetstream.WithSubjectFilter(r.subject))
	if err != nil {
		return 0, err
	}
	r.needless = info.Config.MaxBytes > 0
	return int64(info.State.Subjects[r.subject]), nil
}

// Fill makes the reserve at least this large, as far as there is room.
func (r *Reserve) Fill(ctx context.Context, bytes int64) error {
	// Another worker may be filling it too, so it is measured again now and then.
	const stride = 64
	filler := make([]byte, r.chunk)
	for {
		have, err := r.chunks(ctx)
		if r.needless {
			return err
		}
		lacking := (bytes+r.chunk-1)/r.chunk - have
		for n := min(lacking, stride); err == nil && n > 0; n-- {
			_, _ = rand.Read(filler) // zeros would hold no room in a stream with compression
			_, err = r.join.NATS.Publish(ctx, &nats.Msg{Subject: r.subject, Data: filler})
		}
		if err != nil || lacking <= stride {
			return err
		}
	}
}

// Release deletes some bytes of the reserve, but leaves at least floor bytes. It reports whether
// there was anything to delete.
func (r *Reserve) Release(ctx context.Context, bytes, floor int64) (released bool, _ error) {
	have, err := r.chunks(ctx)
	keep := max(have-(bytes+r.chunk-1)/r.chunk, (floor+r.chunk-1)/r.chunk)
	if err != nil || keep >= have {
		return false, err
	}
	return true, r.join.NATS.Stream(r.stream).Purge(ctx, jetstream.WithPurgeSubject(r.subject), jetstream.WithPurgeKeep(uint64(keep)))
}
