package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// checkLoop returns an error if forwarded rows would come back to one of the join's inputs through the
// streams' transforms, mirrors, sources or republishing. The join file alone cannot show such a loop.
func (t *Target) checkLoop(ctx context.Context, holders []*jetstream.StreamInfo) error {
	search := &loopSearch{target: t, configs: map[string]*jetstream.StreamConfig{}, seen: map[[2]string]bool{}}
	for _, info := range holders {
		search.configs[info.Config.Name] = &info.Config
	}
	for _, origin := range t.join.StreamsRead() {
		if err := search.learnWithOrigins(ctx, origin.Stream); err != nil {
			return err
		}
	}
	for _, info := range holders {
		if err := search.enter(ctx, &info.Config, t.Template.Filter(), nil); err != nil {
			return err
		}
	}
	return nil
}

// loopSearch follows the rows from stream to stream. The argument way of its methods lists the steps so far,
// each as a clause for the error message.
type loopSearch struct {
	target *Target
	// configs has the target, the streams that feed the inputs, and those that rows are republished to.
	configs map[string]*jetstream.StreamConfig
	seen    map[[2]string]bool // stream and pattern
}

// longestWay ends the search where transforms would make ever longer subjects.
const longestWay = 16

// learn returns a stream's config, or nil if it is missing or permissions hide it.
func (l *loopSearch) learn(ctx context.Context, name string) (*jetstream.StreamConfig, error) {
	t := l.target
	if config := l.configs[name]; config != nil || slices.Contains(t.hidden, name) {
		return config, nil
	}
	switch info, err := t.join.NATS.Stream(name).Info(ctx); {
	case err == nil:
		l.configs[name] = &info.Config
	case errors.Is(err, nats.ErrPermissionViolation):
		t.hidden = append(t.hidden, name) // each refusal takes a timeout
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	// A stream that is out of reach for now must not hold up the rows. The next search asks again.
	return l.configs[name], nil
}

// learnWithOrigins learns of a stream, and of all that it copies from.
func (l *loopSearch) learnWithOrigins(ctx context.Context, name string) error {
	for queue, done := []string{name}, 0; done < len(queue); done++ {
		config, err := l.learn(ctx, queue[done])
		if err != nil {
			return err
		}
		for _, link := range localLinks(config) {
			if !slices.Contains(queue, link.Name) {
				queue = append(queue, link.Name)
			}
		}
	}
	return nil
}

// localLinks returns a stream's mirror and sources, but for those in another account or domain.
func localLinks(config *jetstream.StreamConfig) []*jetstream.StreamSource {
	if config == nil {
		return nil
	}
	return slices.DeleteFunc(append([]*jetstream.StreamSource{config.Mirror}, config.Sources...), func(link *jetstream.StreamSource) bool {
		return link == nil || link.External != nil
	})
}

// enter follows what is published to a stream.
func (l *loopSearch) enter(ctx context.Context, config *jetstream.StreamConfig, published string, way []string) error {
	for _, stored := range pattern.StoredFrom(config, published) {
		if err := l.follow(ctx, config, stored, further(way, "stream %s stores them as %s", config.Name, stored)); err != nil {
			return err
		}
	}
	return nil
}

// follow follows what a stream has stored.
func (l *loopSearch) follow(ctx context.Context, config *jetstream.StreamConfig, stored string, way []string) error {
	if l.seen[[2]string{config.Name, stored}] || len(way) > longestWay {
		return nil
	}
	l.seen[[2]string{config.Name, stored}] = true
	join := l.target.join
	for _, origin := range join.StreamsRead() {
		if filter := source.New(join, origin).Filter(); origin.Stream == config.Name && pattern.OverlapsAny([]string{stored}, filter) {
			return l.loopError(further(way, "%s reads %s there", spec.Input(join.Spec, origin.Input).Name, filter))
		}
	}
	if err := l.followCopies(ctx, config.Name, stored, way); err != nil {
		return err
	}
	if config.RePublish == nil {
		return nil
	}
	republished, some := pattern.Republished(config.RePublish, stored)
	if !some {
		return nil
	}
	return l.followPublished(ctx, republished, further(way, "it republishes them to %s", republished))
}

func (l *loopSearch) followCopies(ctx context.Context, from, stored string, way []string) error {
	for _, name := range slices.Sorted(maps.Keys(l.configs)) {
		config := l.configs[name]
		links := slices.DeleteFunc(localLinks(config), func(link *jetstream.StreamSource) bool { return link.Name != from })
		for _, copied := range pattern.StoredAs(&jetstream.StreamConfig{Sources: links, SubjectTransform: config.SubjectTransform}, stored) {
			if err := l.follow(ctx, config, copied, further(way, "stream %s copies them as %s", name, copied)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loopSearch) followPublished(ctx context.Context, published string, way []string) error {
	join := l.target.join
	if pattern.OverlapsAny([]string{published}, names.Own(join.Spec.Name)+">") {
		return l.loopError(further(way, "those subjects are the join's own"))
	}
	takers, err := join.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(published))
	if err != nil {
		return err
	}
	for _, name := range takers {
		config, err := l.learn(ctx, name)
		if err == nil && config != nil {
			err = l.enter(ctx, config, published, way)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func further(way []string, format string, args ...any) []string {
	return append(slices.Clip(way), fmt.Sprintf(format, args...))
}

func (l *loopSearch) loopError(way []string) error {
	last, route := len(way)-1, l.target.route
	return fmt.Errorf("the join would read its own %ss, because %s, and %s: change %s, or one of those streams",
		route.Noun(), strings.Join(way[:last], ", "), way[last], l.target.setting)
}
