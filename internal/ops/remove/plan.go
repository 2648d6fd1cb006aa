// Package remove deletes what a join has created in JetStream.
//
// It goes by the join's name alone, so it also removes a join whose file has
// changed or whose settings are gone.
package remove

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// Plan is what there is of a join.
type Plan struct {
	// Streams are to be deleted, in this order. The bucket is last: while it
	// stands, the name is not free for a new join to meet the old one's remains.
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

// Find lists a join's streams, and changes nothing.
func Find(ctx context.Context, js jetstream.JetStream, spec *join.Spec) (*Plan, error) {
	p := &Plan{store: &store.Store{JS: js, Spec: spec}}
	if err := p.store.CheckServer(ctx); err != nil {
		return nil, err
	}
	all, err := p.store.StreamNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range candidates(spec, all) {
		info, err := p.store.Info(ctx, name)
		if err == nil {
			err = p.consider(ctx, info)
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, err
		}
	}
	return p, nil
}

// candidates picks the streams that the join may have made, in the order to
// delete them. A join's name has no underscore, so none can be another join's.
func candidates(spec *join.Spec, all []string) (names []string) {
	log := regexp.MustCompile("^" + strings.TrimSuffix(subjects.InStream(spec.Name, 0), "0") + "(0|[1-9][0-9]*)$")
	for _, name := range all {
		named := func(source join.Source) bool { return source.From.Stream == name }
		if log.MatchString(name) || strings.HasPrefix(name, store.FromPrefix(spec.Name)) || slices.ContainsFunc(spec.Sources, named) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return append(names, subjects.OutStream(spec.Name), store.ObjectStream(spec.Name), store.KVStream(spec.Name))
}

func (p *Plan) consider(ctx context.Context, info *jetstream.StreamInfo) error {
	spec, name := p.store.Spec, info.Config.Name
	madeHere := strings.HasPrefix(info.Config.Description, "jetjoin "+spec.Name+": ")
	switch {
	case strings.HasPrefix(name, store.FromPrefix(spec.Name)):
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
	case slices.ContainsFunc(spec.Sources, func(source join.Source) bool { return source.From.Stream == name }):
		if madeHere {
			p.Kept = append(p.Kept, fmt.Sprintf("stream %s stays, because a stream named by from.stream is yours", name))
		}
		return nil
	}
	p.Streams = append(p.Streams, Stream{name, info.State.Msgs, info.State.Bytes})
	return nil
}
