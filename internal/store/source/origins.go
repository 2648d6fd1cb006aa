package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Origins keeps a join's stored origins in step with the server's streams and with from.stream.
// An origin is stored before it is read, so that every later router begins at the same place.
type Origins struct{ join *catalog.Join }

// NewOrigins returns the origins of a join, and asks the server nothing.
func NewOrigins(join *catalog.Join) *Origins { return &Origins{join} }

// Update adds the streams that this file's from.stream names, and retires those that it leaves out. It
// returns the origins as they then are.
func (o *Origins) Update(ctx context.Context) ([]bucket.Origin, error) {
	origins, err := o.change(ctx, func(stored *bucket.Settings) error {
		for input, in := range spec.Inputs(o.join.Spec) {
			named, known := spec.NamedStreams(in.From), streamsOf(stored, input)
			// A list with none of the join's streams may name copies of them, whose records would be repeats.
			if !sharesStream(known, named) {
				continue
			}
			for _, read := range known {
				stored.Origins[read.Index].Retired = !slices.Contains(named, read.Stream)
			}
			if err := o.add(ctx, stored, input, named); err != nil {
				return err
			}
		}
		return nil
	})
	if natsx.IsAbsent(err) {
		return o.join.Origins, nil // the bucket has been lost, and a worker is about to store the settings again
	}
	return origins, err
}

// CheckNamed returns why an input of the join cannot go on with the streams that from names, or nil. It stores nothing.
func (o *Origins) CheckNamed(ctx context.Context, input int, from spec.From) error {
	named, known := spec.NamedStreams(from), streamsOf(&bucket.Settings{Spec: o.join.Spec, Origins: o.join.Origins}, input)
	if len(named) == 0 || len(known) == 0 {
		return nil
	}
	if !sharesStream(known, named) {
		return NameInput(o.join.Spec, input, fmt.Errorf("from.stream names none of the streams that the join has read, such as %s, and others may repeat their records: "+
			"keep one of them in the list, or pick a new name", known[0].Stream))
	}
	added := slices.DeleteFunc(slices.Clone(named), func(name string) bool {
		return slices.ContainsFunc(known, func(read bucket.StreamRead) bool { return read.Stream == name && !read.Retired })
	})
	if len(added) == 0 {
		return nil
	}
	if _, err := o.inspectAdded(ctx, from.Subject, added, known); err != nil {
		return NameInput(o.join.Spec, input, err)
	}
	return nil
}

func sharesStream(known []bucket.StreamRead, named []string) bool {
	return slices.ContainsFunc(known, func(read bucket.StreamRead) bool { return slices.Contains(named, read.Stream) })
}

// LookUp lists the streams that hold an input's subject, and reports whether any is not among those
// that are being read. It has then added that stream to the origins.
func (o *Origins) LookUp(ctx context.Context, input int, reading []string) (found bool, _ error) {
	held, err := holders(ctx, o.join, spec.Input(o.join.Spec, input).From.Subject)
	if held = slices.DeleteFunc(held, func(name string) bool { return slices.Contains(reading, name) }); err != nil || len(held) == 0 {
		return false, err
	}
	_, err = o.change(ctx, func(stored *bucket.Settings) error {
		for _, read := range streamsOf(stored, input) {
			stored.Origins[read.Index].Retired = read.Retired && !slices.Contains(held, read.Stream)
		}
		return o.add(ctx, stored, input, held)
	})
	return err == nil, err
}

func streamsOf(stored *bucket.Settings, input int) []bucket.StreamRead {
	return slices.DeleteFunc(bucket.AllStreams(stored.Spec, stored.Origins), func(read bucket.StreamRead) bool { return read.Input != input })
}

// change edits the stored settings, stores them if their origins have changed, and returns the origins.
func (o *Origins) change(ctx context.Context, edit func(*bucket.Settings) error) ([]bucket.Origin, error) {
	for {
		e, err := o.join.Bucket.Key(ctx, names.SettingsKey)
		if err != nil {
			return nil, err
		}
		stored, err := bucket.DecodeSettings(o.join.Spec.Name, e.Data)
		if err != nil {
			return nil, err
		}
		if err := o.join.Spec.CheckChange(stored.Spec); err != nil {
			return nil, err // the join has been made anew under this worker
		}
		before := slices.Clone(stored.Origins)
		if err := edit(stored); err != nil || slices.Equal(before, stored.Origins) {
			return stored.Origins, err
		}
		stored.Version = version.Newest
		data, err := json.Marshal(stored)
		if err == nil {
			err = o.join.Bucket.SwapKey(ctx, names.SettingsKey, e.Seq, data)
		}
		if !errors.Is(err, natsx.ErrConflict) {
			return stored.Origins, err
		}
	}
}

// add gives an input an origin for each of some streams that has none.
func (o *Origins) add(ctx context.Context, stored *bucket.Settings, input int, streams []string) error {
	in, known := spec.Input(o.join.Spec, input), streamsOf(stored, input)
	added := slices.DeleteFunc(slices.Clone(streams), func(name string) bool {
		return slices.ContainsFunc(known, func(read bucket.StreamRead) bool { return read.Stream == name })
	})
	if len(added) == 0 {
		return nil
	}
	infos, err := o.inspectAdded(ctx, in.From.Subject, added, known)
	if err != nil {
		return NameInput(o.join.Spec, input, err)
	}
	kv, err := o.join.NATS.Stream(names.KVStream(o.join.Spec.Name)).Info(ctx)
	if err != nil {
		return err
	}
	created := cmp.Or(stored.Created, kv.Created) // versions 1 and 2 did not store the time
	for _, info := range infos {
		origin, err := originOf(ctx, o.join, info, in.From, created)
		if err != nil {
			return err
		}
		// All that a stream younger than the join has ever had was the join's to read, each message in its
		// turn. So what is gone already is a loss, and a table's changes are no load.
		if since, _ := in.From.StartTime(created); info.Created.After(created) && info.Created.After(since) && info.Config.Mirror == nil {
			origin = bucket.Origin{Stream: origin.Stream, Start: max(info.Config.FirstSeq, 1)}
		}
		origin.Of = in.Name
		stored.Origins = append(stored.Origins, origin)
	}
	return nil
}

// inspectAdded checks that some streams can be read beside those that an input has.
func (o *Origins) inspectAdded(ctx context.Context, subject string, added []string, known []bucket.StreamRead) (infos []*jetstream.StreamInfo, _ error) {
	for _, name := range added {
		one, err := inspect(ctx, o.join, []string{name}, subject)
		if errors.Is(err, natsx.ErrNoStream) {
			return nil, errNoStream(name)
		} else if err != nil {
			return nil, err
		}
		infos = append(infos, one...)
	}
	all := slices.Clone(infos)
	for _, read := range known { // retired ones too, since their records have been read
		if info, err := o.join.NATS.Stream(read.Stream).Info(ctx); err == nil {
			all = append(all, info)
		} else if !errors.Is(err, natsx.ErrNoStream) {
			return nil, err
		}
	}
	return infos, checkDistinct(all, subject)
}
