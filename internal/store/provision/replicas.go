package provision

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// safeReplicas is what a new join gets where it can, unless its file says otherwise.
const safeReplicas = 3

// replicasToMake returns how many copies a stream that is missing gets: as many as the
// file says, or else as the join has, or else as a new join gets.
func (s *Streams) replicasToMake(ctx context.Context) (int, error) {
	if s.join.Spec.Replicas > 0 {
		return s.join.Spec.Replicas, nil
	}
	for _, name := range []string{names.OutStream(s.join.Spec.Name), names.KVStream(s.join.Spec.Name)} {
		if info, err := s.join.NATS.Stream(name).Peek(ctx); err == nil {
			return info.Config.Replicas, nil
		} else if !errors.Is(err, natsx.ErrNoStream) {
			return 0, fmt.Errorf("stream %s: %w", name, err)
		}
	}
	if s.unreplicated != nil || s.join.NATS.IsOneServer() {
		return 1, nil
	}
	return safeReplicas, nil
}

func (s *Streams) logUnreplicated(logger *slog.Logger) {
	if s.unreplicated != nil && !natsx.IsRefusal(s.unreplicated, natsx.CodeNotClustered) {
		logger.Warn("the join has been made with one replica, because three were refused", "cause", s.unreplicated,
			"remedy", "once that is mended, set replicas: 3 in the join file")
	}
}

// createReplicated makes a join with three replicas, and with one if the cluster or the account
// refuses three. No client may ask how large a cluster is, so trying is the way to find out.
func (s creation) createReplicated(ctx context.Context) (*bucket.Settings, error) {
	stored, err := s.createOrUndo(ctx)
	refusal, refused := errors.AsType[*limitError](err)
	if !refused || s.join.Spec.Replicas > 0 || refusal.replicas != safeReplicas {
		return stored, err
	}
	if natsx.IsRefusal(err, natsx.CodeNoPlacement) && strings.Contains(err.Error(), "peer offline") {
		return nil, fmt.Errorf("a new join gets %d replicas, and a server of the cluster is away: start it, or set replicas in the join file (%s): %w",
			safeReplicas, err.Error(), nats.ErrTimeout)
	}
	s.unreplicated = err
	if stored, err = s.createOrUndo(ctx); natsx.IsRefusal(err, natsx.CodeNoTier) {
		return nil, s.unreplicated // the account is for three replicas, so that is the limit to name
	}
	return stored, err
}
