// Package remove deletes what a join has created in JetStream.
//
// It goes by the join's name alone, so it also removes a join whose file has
// changed or whose settings are gone.
package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Plan lists the streams of a join that are to be deleted, and those that stay.
type Plan struct {
	// Streams are to be deleted, in this order. The bucket is last, because it reserves the join's
	// name: a new join of that name cannot be created while remains of the old join exist.
	Streams []Stream
	// Kept has a sentence for each stream that the join made and that stays.
	Kept []string

	store *store.Store
}

// Stream is one of a join's streams.
type Stream struct {
	Name            string
	Messages, Bytes uint64
}

func (s Stream) String() string {
	return fmt.Sprintf("%s (%s, %s)", s.Name, english.Plural(int(s.Messages), "message", ""), humanize.Bytes(s.Bytes))
}

// Find lists a join's streams, and changes nothing. It refuses a join that another reads.
func Find(ctx context.Context, js jetstream.JetStream, join *spec.Spec) (*Plan, error) {
	found, err := catalog.New(ctx, js, join, nil)
	if err != nil {
		return nil, err
	}
	p := &Plan{store: store.New(found, provision.Inspect)}
	if err := p.checkUnread(ctx); err != nil {
		return nil, err
	}
	all, err := p.store.NATS.StreamNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, route := range forwarding.Routes {
		if target := route.Stream(join.Name); slices.Contains(all, target) {
			p.Kept = append(p.Kept, fmt.Sprintf("stream %s stays, because the %ss that were sent to %s are yours", target, route.Noun(), route.Setting()))
		}
	}
	for _, name := range candidates(join, all) {
		info, err := p.store.NATS.Stream(name).Info(ctx)
		if err == nil {
			err = p.consider(ctx, info)
		}
		if err != nil && !errors.Is(err, natsx.ErrNoStream) {
			return nil, err
		}
	}
	return p, nil
}

// candidates picks the streams that the join may have made, in the order to delete them.
func candidates(join *spec.Spec, all []string) (streams []string) {
	for _, name := range all {
		if names.IsInStream(join.Name, name) || names.IsFromStream(join.Name, name) || isNamed(join, name) {
			streams = append(streams, name)
		}
	}
	slices.Sort(streams)
	return append(streams, names.OutStream(join.Name), names.ObjectStream(join.Name), names.KVStream(join.Name))
}

// isNamed reports whether a stream is the from.stream of a source or a table.
func isNamed(join *spec.Spec, stream string) bool {
	return slices.ContainsFunc(spec.Inputs(join), func(input *spec.Source) bool { return slices.Contains(spec.NamedStreams(input.From), stream) })
}

func (p *Plan) consider(ctx context.Context, info *jetstream.StreamInfo) error {
	join, name := p.store.Spec, info.Config.Name
	madeHere := strings.HasPrefix(info.Config.Description, "jetjoin "+join.Name+": ")
	switch {
	case names.IsFromStream(join.Name, name):
		if !madeHere {
			return nil
		}
		reader, err := p.store.OtherReader(ctx, name)
		if err != nil {
			return err
		} else if reader != "" {
			p.Kept = append(p.Kept, fmt.Sprintf("stream %s stays, because join %s reads it", name, reader))
			return nil
		}
	case isNamed(join, name):
		if madeHere {
			p.Kept = append(p.Kept, fmt.Sprintf("stream %s stays, because a stream named by from.stream is yours", name))
		}
		return nil
	}
	p.Streams = append(p.Streams, Stream{name, info.State.Msgs, info.State.Bytes})
	return nil
}
