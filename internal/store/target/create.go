package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// provide carries out output.create: it creates the target stream, or updates the stream's subjects if
// the route's subject has changed. It does nothing if a stream of the user's already holds the subject. holders are
// the streams that hold the subject, and provide returns the list as it is afterwards.
func (t *Target) provide(ctx context.Context, holders []*jetstream.StreamInfo) ([]*jetstream.StreamInfo, error) {
	join, want, filter := t.join, provision.TargetConfigs(t.join.Spec, t.route)[0], t.Template.Filter()
	if slices.ContainsFunc(holders, func(info *jetstream.StreamInfo) bool {
		return info.Config.Name != want.Name || slices.ContainsFunc(info.Config.Subjects, func(held string) bool { return pattern.Within(filter, held) })
	}) {
		return holders, nil
	}
	info, err := join.NATS.Stream(want.Name).Info(ctx)
	switch {
	case errors.Is(err, natsx.ErrNoStream):
		err = t.streams.Ensure(ctx, want)
	case err == nil && t.Template.Bucket() == "":
		have := info.Config
		have.Subjects = append(slices.DeleteFunc(have.Subjects, func(held string) bool {
			_, overlaps := pattern.Intersect(held, filter) // which a stream's subjects may not
			return overlaps
		}), filter)
		ctx, cancel := context.WithTimeout(ctx, natsx.RequestTimeout)
		defer cancel()
		err = join.NATS.UpdateStream(ctx, have)
		err = join.NATS.Explain(err)
	}
	if err != nil {
		return nil, fmt.Errorf("making a stream for %s: %w", t.setting, err)
	}
	return t.holders(ctx)
}
