package natsx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// UsualDuplicateWindow is the duplicate window that a server gives a stream, unless its limit is lower.
const UsualDuplicateWindow = 2 * time.Minute

// Stream is one stream, by its name. The stream need not exist.
type Stream struct {
	client *Client
	name   string
}

// Stream returns the stream of a name, and asks the server nothing.
func (c *Client) Stream(name string) Stream { return Stream{c, name} }

// Name returns the stream's name.
func (s Stream) Name() string { return s.name }

// clock returns the clock that shifts the stream's times, or nil.
func (s Stream) clock() *Clock {
	if o := &s.client.options; o.Clock != nil && (o.KeepsTrueTime == nil || !o.KeepsTrueTime(s.name)) {
		return o.Clock
	}
	return nil
}

// HasTestClock reports whether a [Clock] shifts the stream's times.
func (s Stream) HasTestClock() bool { return s.clock() != nil }

func (s Stream) lookUp(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	return s.client.js.Stream(ctx, s.name)
}

// Info returns the config and state of a stream, and the server's time.
func (s Stream) Info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	var info *jetstream.StreamInfo
	stream, err := s.lookUp(ctx)
	if err == nil {
		if info = stream.CachedInfo(); len(opts) > 0 {
			info, err = stream.Info(ctx, opts...)
		}
	}
	// Around an election or a restart, a replica that is behind may answer, and
	// even name a leader. Only a leader that has caught up says since when it leads.
	if err == nil && info.Cluster != nil && info.Config.Replicas > 1 && info.Cluster.LeaderSince == nil {
		err = fmt.Errorf("it has no leader: %w", nats.ErrTimeout)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", s.name, s.client.Explain(err))
	}
	clock, state := s.clock(), &info.State
	info.TimeStamp, state.FirstTime, state.LastTime = clock.At(info.TimeStamp), clock.At(state.FirstTime), clock.At(state.LastTime)
	return info, nil
}

// Purge deletes messages from a stream.
func (s Stream) Purge(ctx context.Context, opts ...jetstream.StreamPurgeOpt) error {
	stream, err := s.lookUp(ctx)
	if err == nil {
		err = stream.Purge(ctx, opts...)
	}
	if err != nil {
		return fmt.Errorf("purging from stream %s: %w", s.name, s.client.Explain(err))
	}
	return nil
}

// DeleteTimeout is longer than a request's, because a stream may have many files.
const DeleteTimeout = 5 * time.Second

// Delete deletes a stream, if it is there.
func (s Stream) Delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, DeleteTimeout)
	defer cancel()
	if err := s.client.js.DeleteStream(ctx, s.name); err != nil && !errors.Is(err, ErrNoStream) {
		return fmt.Errorf("deleting stream %s: %w", s.name, s.client.Explain(err))
	}
	return nil
}

// Peek is [Stream.Info] that is content with the answer of a replica that may be behind.
// Its error does not name the stream.
func (s Stream) Peek(ctx context.Context) (*jetstream.StreamInfo, error) {
	stream, err := s.lookUp(ctx)
	if err != nil {
		return nil, s.client.Explain(err)
	}
	return stream.CachedInfo(), nil
}

// ConsumerFilters returns the subjects that the stream's consumers read, which may have wildcards.
func (s Stream) ConsumerFilters(ctx context.Context) (filters []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	stream, err := s.client.js.Stream(ctx, s.name)
	if err != nil || stream.CachedInfo().State.Consumers == 0 {
		return nil, err
	}
	consumers := stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		filters = append(filters, FiltersOf(&consumer.Config)...)
	}
	return filters, consumers.Err()
}

// InFlight is how long a cluster may take to store a message after it has given the message its
// time.
const InFlight = 50 * time.Millisecond

// Bounds is the extent of a stream at one moment.
type Bounds struct {
	First, Last uint64 // First is Last+1 in an empty stream
	FirstStamp  time.Time
	Bytes       uint64
	Now         time.Time // by the server's clock
}

// HasOlder reports whether the stream's first message has been stored for longer than age.
func (b Bounds) HasOlder(age time.Duration) bool {
	return b.First <= b.Last && b.FirstStamp.Before(b.Now.Add(-age))
}

// BoundsOf returns the bounds that a stream's info shows.
func BoundsOf(info *jetstream.StreamInfo) Bounds {
	state := info.State
	return Bounds{max(state.FirstSeq, 1), state.LastSeq, state.FirstTime, state.Bytes, info.TimeStamp}
}
