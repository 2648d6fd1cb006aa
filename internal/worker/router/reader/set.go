package reader

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Config is what the readers of a join need.
type Config struct {
	Spec *spec.Spec
	// Sources has the source of each of the Origins.
	Origins []bucket.Origin
	Sources []Source
	// LookUp may be nil, if the inputs are to be read from their Origins alone.
	LookUp LookUp
	// Subscribe returns another join that an input reads.
	Subscribe func(ctx context.Context, join string) (Join, error)
	// SpillDir takes the keys of large buckets. If it is nil, they go to the temporary directory.
	SpillDir *disk.Dir
	Logger   *slog.Logger
}

// Set is the readers of all of a join's inputs.
type Set struct {
	// All is in the order of the join's inputs. Buckets and Chains have some of the same readers.
	All     []Reader
	Buckets []*Bucket
	Chains  []*Chain

	join *spec.Spec
	// timeLimit, unless it is nil, is the latest time that a record may give its log.
	timeLimit *time.Time
	lookups   []*streamLookup
	lookUp    LookUp
}

// Open makes a reader for each stream of each input or, if the input is another join, for each of that join's shards.
func Open(ctx context.Context, config Config) (_ *Set, err error) {
	set := &Set{join: config.Spec, lookUp: config.LookUp}
	for _, read := range bucket.StreamsRead(config.Spec, config.Origins) {
		i, input := read.Input, spec.Input(config.Spec, read.Input)
		s := &State{
			Input: input.Name, CursorName: read.CursorName, Origin: read.Origin, Table: spec.TableOf(config.Spec, i),
			stream: config.Sources[read.Index], logger: config.Logger,
		}
		if s.Decoder, err = body.NewDecoder(input); err != nil {
			return nil, err
		}
		if config.LookUp != nil && spec.LooksUpStreams(input.From) {
			set.watchForStreams(i, s)
		}
		switch messages, kind := (messageReader{State: s}), spec.KindOf(config.Spec, i); {
		case input.From.Join != "":
			other, err := config.Subscribe(ctx, input.From.Join)
			if err != nil {
				return nil, err
			}
			chain := newChain(config.Spec, input, *s, other)
			set.Chains = append(set.Chains, chain)
			for _, rows := range chain.Shards {
				set.All = append(set.All, Reader{rows.State, rows})
			}
		case !kind.IsTable():
			set.All = append(set.All, Reader{s, &Stream{messages}})
		case kind == spec.TableInput:
			set.All = append(set.All, Reader{s, &Table{changeReader{messageReader: messages}}})
		default:
			b := &Bucket{changeReader: changeReader{messageReader: messages}, keySpace: keySpace{cmp.Or(config.SpillDir, disk.New("")), keysInMemory}}
			set.All, set.Buckets = append(set.All, Reader{s, b}), append(set.Buckets, b)
		}
	}
	return set, nil
}

// Close deletes the readers' files. Call it after the last pass.
func (set *Set) Close() {
	for _, b := range set.Buckets {
		b.keys.close()
	}
}

// Inherit initialises the readers from the cursors that earlier routers stored. told has the cursors of each
// shard.
func (set *Set) Inherit(told []shardlog.Cursors) {
	for _, cursors := range told {
		for _, r := range set.All {
			r.Recall(cursors[r.CursorName])
		}
	}
	for _, chain := range set.Chains {
		chain.inherit(told)
	}
}

// Complete returns the time up to which every input has been read, or zero.
func (set *Set) Complete() time.Time {
	slowest := set.slowest()
	if slices.ContainsFunc(set.All, Reader.loading) {
		return time.Time{}
	}
	complete := slowest.completeTo
	for l := set.heldBack(complete); l != nil; l = set.heldBack(complete) {
		complete = l.knownTo
	}
	if complete.IsZero() {
		return complete
	}
	complete = complete.Add(-natsx.InFlight)
	if set.timeLimit != nil && set.timeLimit.Before(complete) {
		complete = *set.timeLimit
	}
	return complete.UTC()
}

func (set *Set) slowest() Reader {
	return slices.MinFunc(set.All, func(a, b Reader) int { return a.completeTo.Compare(b.completeTo) })
}

// LimitTime updates how far the join's time may advance, if any input's stream is filled from other streams by
// JetStream's sourcing. Such a stream may get its messages late: see [copyclock.Sourcing]. latestTold returns
// the latest time that a shard has been sent.
func (set *Set) LimitTime(ctx context.Context, latestTold func() time.Time) error {
	var least *time.Time
	for _, r := range set.All {
		if len(r.extent.Sources) == 0 {
			continue
		}
		if err := r.refreshIfOld(ctx); err != nil {
			return err
		}
		r.sourcing.Observe(&r.extent, latestTold())
		if limit := r.sourcing.Limit(r.Cursor.Seq, r.extent.Last); least == nil || limit.Before(*least) {
			least = &limit
		}
	}
	set.timeLimit = least
	return nil
}

// IsAhead reports whether a reader's head is routed without advancing the log's time. That is so during a
// table's load or catch-up, and for a message stored after the limit that LimitTime set.
func (set *Set) IsAhead(s *State) bool {
	return s.readsAhead() || set.timeLimit != nil && s.Head.Stamp.After(*set.timeLimit)
}

// ClockLimits returns, by input, the earliest event time that an unread row of another join may have.
func (set *Set) ClockLimits() shardlog.ClockLimits {
	var limits shardlog.ClockLimits
	for _, chain := range set.Chains {
		if earliest, limited := chain.earliest(); limited {
			limits = limits.Lower(chain.Input, earliest)
		}
	}
	return limits
}

// HasNews reports whether any reader has advanced beyond the cursors stored in the shards' logs.
func (set *Set) HasNews() bool { return slices.ContainsFunc(set.All, Reader.hasNews) }

// TakeTellAll reports whether a reader has asked, since the last call, for every shard to get its cursor.
func (set *Set) TakeTellAll() (asked bool) {
	for _, r := range set.All {
		asked, r.tellAll = asked || r.tellAll, false
	}
	return asked
}

// CheckRewinds returns ErrNewPass if a stream was found to have gone back while it was fetched ahead.
func (set *Set) CheckRewinds() error {
	if slices.ContainsFunc(set.All, func(r Reader) bool { return len(r.rewinds.found) > 0 }) {
		return ErrNewPass
	}
	return nil
}
