package router

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Drain hands over its bundles once it has read about drainBytes, counting messageCost for each message
// besides its data. That bounds its memory, however many shards there are.
const drainBytes, messageCost = 4 << 20, 200

// Drain routes what a join's origins have stored in a span of time, as the router of a new join would, but stores
// nothing: the join need not exist. It calls play with the next bundle of every shard, in the order of the
// shards. The bundles are valid only during the call.
func Drain(ctx context.Context, join *catalog.Join, spillDir *disk.Dir, since, until time.Time, play func(bundles [][]byte) error) (err error) {
	d := &drain{since: since, until: until, play: play, bundles: make([][]byte, join.Topology().Count())}
	config := Config{
		Spec: join.Spec, Origins: join.Origins, Sources: sourcesOf(join, join.Origins), Output: noOutput{}, MaxMessage: join.MaxMessage(), SpillDir: spillDir,
		Logger: slog.New(slog.DiscardHandler), // the bundles' cursors tell of all that a router would log
	}
	for n := range d.bundles {
		config.Shards = append(config.Shards, unstoredShard{&d.bundles[n]})
	}
	unregistered := func(ctx context.Context, name string) (reader.Join, error) {
		return joinOf(source.NewChain(join).Open(ctx, name))
	}
	if d.router, err = open(ctx, config, unregistered); err != nil {
		return err
	}
	defer d.readers.Close()
	d.distributor.flush = d.flush
	for {
		if err := d.pass(ctx, d.route); errors.Is(err, errDrained) {
			return nil
		} else if !errors.Is(err, reader.ErrNewPass) {
			return err
		}
	}
}

// errDrained ends the last pass, and so stops what it was fetching ahead.
var errDrained = errors.New("all has been routed")

// drain is a router that sends every shard a bundle at the same moments, and that goes by no clock.
type drain struct {
	*router
	since, until time.Time
	play         func([][]byte) error
	bundles      [][]byte
	read         int       // bytes since the last flush
	reached      time.Time // of the last message that has moved a shard's time
}

func (d *drain) route(ctx context.Context) error {
	err := d.readers.Drain(ctx, d.until, func(ctx context.Context, s reader.Reader) error {
		// Another join's row counts from when it became due, which may be long before it was stored.
		if s.Table == nil && s.Head.Stamp.Before(d.since) {
			return s.Take(ctx)
		}
		if d.read += len(s.Head.Data) + messageCost; !d.readers.IsAhead(s.State) {
			d.reached = s.Head.Stamp
		}
		if err := d.distributor.routeHead(ctx, s); err != nil || d.read < drainBytes {
			return err
		}
		return d.flush(ctx)
	})
	if err == nil {
		err = errDrained
	} else if !errors.Is(err, reader.ErrNewPass) {
		return err
	}
	if err := d.flush(ctx); err != nil {
		return err
	}
	return err
}

func (d *drain) flush(ctx context.Context) error {
	label := shardlog.Label{Time: d.readers.Complete(), ClockLimits: d.readers.ClockLimits()}
	if label.Time.Before(d.reached) { // or a shard that stayed behind would give its rows after later ones
		label.Time = d.reached
	}
	if label.Time.After(d.until) {
		label.Time = d.until
	}
	for _, w := range d.writers {
		w.advance(d.readers.All)
		if err := w.send(ctx, label); err != nil {
			return err
		}
	}
	d.raiseFloors()
	d.read = 0
	return d.play(d.bundles)
}

// unstoredShard is a shard that has never started, and whose log is only its latest bundle.
type unstoredShard struct{ bundle *[]byte }

func (unstoredShard) LastBundle(context.Context, shardlog.Kind) (shardlog.Label, uint64, error) {
	return shardlog.Label{}, 0, nil
}

func (s unstoredShard) AppendBundle(_ context.Context, _ shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	*s.bundle = bundle
	return previous + 1, nil
}

func (unstoredShard) Mark(context.Context) (*mark.Mark, uint64, error) {
	return nil, 0, natsx.ErrNotFound
}

func (unstoredShard) Next(context.Context, uint64) (shardlog.Entry, error) {
	return shardlog.Entry{}, natsx.ErrNotFound
}

// noOutput is the output of a join that does not exist.
type noOutput struct{}

func (noOutput) End(context.Context) (uint64, error) { return 0, nil }
func (noOutput) IsRead(context.Context) bool         { return false }

func (noOutput) NextMark(context.Context, uint64) (output.Marked, error) {
	return output.Marked{}, natsx.ErrNotFound
}
