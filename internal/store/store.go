// Package store is everything that a join keeps in JetStream: its settings,
// each shard's log, the output stream with its marks, and snapshots.
//
// Whatever a decision rests on is read from the stream's leader, because a
// direct get may be answered by a replica that is behind.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// requestTimeout bounds each request. A lost one costs this much.
const requestTimeout = 3 * time.Second

var (
	// ErrNotFound says that a stream holds no such message or object.
	ErrNotFound = errors.New("not found")
	// ErrConflict says that a compare-and-swap was refused.
	ErrConflict = errors.New("another writer came first")
	// ErrNoStream says that a stream does not exist.
	ErrNoStream = jetstream.ErrStreamNotFound
	// ErrFull says that a stream has reached max_bytes, or the server its limit.
	ErrFull = errors.New("out of room")
)

// Access is what [Open] may do to JetStream.
type Access int

// Each kind of access includes the ones before it.
const (
	// Inspect changes nothing, and needs only the join's settings to exist.
	Inspect Access = iota
	// Check needs every stream to exist, and stores the settings if they are missing.
	Check
	// Create creates what is missing.
	Create
	// Update also brings replicas, max_bytes and output.max_age in line with the file,
	// where that deletes nothing.
	Update
	// shorten also sets an output.max_age that deletes rows.
	shorten
)

// Store is one join in JetStream.
type Store struct {
	JS   jetstream.JetStream
	Spec *spec.Spec
	// Origins say where each source of a join with from is read, in order.
	Origins []bucket.Origin

	access   Access
	changes  []Change // that opening it called for
	level    int      // of the JetStream API, when the store was opened
	limited  bool     // the account has a limit on its storage
	working  bool     // it was opened for work, and from then on asks only about its own streams and Origins
	objects  objectList
	replicas int // of the output stream, when the store was opened for work
	// unreplicated is why the join that this store created did not get three replicas.
	unreplicated error
	// crowdedOut is when a bundle last found the storage full.
	crowdedOut atomic.Pointer[time.Time]
	// refused says that a write has found the storage full since StorageFull was called.
	refused atomic.Bool
	// blamed is the last permission error that explains nothing any more.
	blamed atomic.Pointer[error]
	route  route
	// batching is held while a batch is published, so that a worker takes one of the stream's 50 slots at most.
	batching sync.Mutex

	readership readership
}

// Open checks that the server can run the join, and that the join as it was
// created agrees with spec. If it does not, the error is a [*spec.Error].
func Open(ctx context.Context, js jetstream.JetStream, join *spec.Spec, access Access) (*Store, error) {
	s := &Store{JS: js, Spec: join, access: access}
	s.blamed.Store(new(js.Conn().LastError()))
	err := s.CheckServer(ctx)
	if err != nil {
		return nil, err
	}
	s.Origins, err = s.provision(ctx)
	s.working = access > Inspect
	return s, err
}

// Await is Open that waits out elections and lost connections.
func Await(ctx context.Context, js jetstream.JetStream, join *spec.Spec, access Access, logger *slog.Logger) (*Store, error) {
	for {
		s, err := Open(ctx, js, join, access)
		if err == nil {
			s.logChanges(logger)
			s.logUnreplicated(logger)
		}
		if !IsTransient(err) {
			return s, err
		}
		logger.Warn("waiting for JetStream", "error", err)
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w while waiting for JetStream: %w", ctx.Err(), err)
		}
	}
}

// Repair creates again whatever has been deleted, if the access allows. It changes
// no stream that is there: another worker may have a newer file.
func (s *Store) Repair(ctx context.Context) error {
	_, err := (&Store{JS: s.JS, Spec: s.Spec, access: min(s.access, Create)}).provision(ctx)
	return err
}

// StorageFull reports whether a write has been refused since the last call, because
// the account's or the server's storage was full.
func (s *Store) StorageFull() bool { return s.refused.Swap(false) }

// FullStorage words the state in which no stream has room.
const FullStorage = "the account's or the server's JetStream storage is full"

// Blocked says why bundles cannot be stored, if the last seconds have shown that.
func (s *Store) Blocked() string {
	if at := s.crowdedOut.Load(); at != nil && time.Since(*at) < 5*time.Second {
		return FullStorage
	}
	return ""
}

// IsUnanswered reports whether an error says that no stream listens where one should.
func IsUnanswered(err error) bool {
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders)
}

// Connected reports whether the connection is up for now.
func (s *Store) Connected() bool { return s.JS.Conn().IsConnected() }

// Closed returns why the connection is closed for good, or nil if it is not.
func (s *Store) Closed() error {
	if nc := s.JS.Conn(); nc.IsClosed() {
		return errors.Join(nats.ErrConnectionClosed, nc.LastError())
	}
	return nil
}

// Flush waits until the server has what was published without a reply.
func (s *Store) Flush(ctx context.Context) error { return s.JS.Conn().FlushWithContext(ctx) }

// MaxMessage is the size limit of a message in the join's streams, headers included.
func (s *Store) MaxMessage() int {
	limit := s.JS.Conn().MaxPayload()
	if s.Spec.MaxBytes > 0 {
		limit = min(limit, s.Spec.MaxBytes/2)
	}
	return int(limit)
}

// Publish stores one message and returns its sequence.
func (s *Store) Publish(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := s.JS.PublishMsg(ctx, msg, append(opts, jetstream.WithRetryAttempts(0))...)
	if err != nil {
		return 0, fmt.Errorf("publishing to %s: %w", msg.Subject, s.Explain(err))
	}
	return ack.Sequence, nil
}
