package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
)

// safeReplicas is what a new join gets where it can, unless its file says otherwise.
const safeReplicas = 3

// Replicas returns how many copies the output stream had when the store was opened for work.
func (s *Store) Replicas() int { return s.replicas }

// replicasToMake returns how many copies a stream that is missing gets: as many as the
// file says, or else as the join has, or else as a new join gets.
func (s *Store) replicasToMake(ctx context.Context) (int, error) {
	if s.Spec.Replicas > 0 {
		return s.Spec.Replicas, nil
	}
	for _, name := range []string{names.OutStream(s.Spec.Name), names.KVStream(s.Spec.Name)} {
		if stream, err := s.stream(ctx, name); err == nil {
			return stream.CachedInfo().Config.Replicas, nil
		} else if !errors.Is(err, ErrNoStream) {
			return 0, fmt.Errorf("stream %s: %w", name, s.Explain(err))
		}
	}
	if s.unreplicated != nil || s.isOneServer() {
		return 1, nil
	}
	return safeReplicas, nil
}

// isOneServer reports whether JetStream is plainly no cluster. Through a leaf node
// or an import, only trying tells.
func (s *Store) isOneServer() bool {
	nc, options := s.JS.Conn(), s.JS.Options()
	hasJetStream, _ := nc.ConnectedServerJetStream()
	return hasJetStream && nc.ConnectedClusterName() == "" && options.Domain == "" && options.APIPrefix == ""
}

// createReplicated makes a join with three replicas, and with one if the cluster or the account
// refuses three. No client may ask how large a cluster is, so trying is the way to find out.
func (s *Store) createReplicated(ctx context.Context) (*bucket.Settings, error) {
	stored, err := s.createOrUndo(ctx)
	refusal, refused := errors.AsType[*limitError](err)
	if !refused || s.Spec.Replicas > 0 || refusal.replicas != safeReplicas {
		return stored, err
	}
	if isRefusal(err, codeNoPlacement) && strings.Contains(err.Error(), "peer offline") {
		return nil, fmt.Errorf("a new join gets %d replicas, and a server of the cluster is away: start it, or set replicas in the join file (%s): %w",
			safeReplicas, err.Error(), nats.ErrTimeout)
	}
	s.unreplicated = err
	if stored, err = s.createOrUndo(ctx); isRefusal(err, codeNoTier) {
		return nil, s.unreplicated // the account is for three replicas, so that is the limit to name
	}
	return stored, err
}

func (s *Store) logUnreplicated(logger *slog.Logger) {
	if s.unreplicated != nil && !isRefusal(s.unreplicated, codeNotClustered) {
		logger.Warn("the join has been made with one replica, because three were refused", "cause", s.unreplicated,
			"remedy", "once that is mended, set replicas: 3 in the join file")
	}
}
