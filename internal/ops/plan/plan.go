// Package plan says what a changed join file would do to a running join. It stores nothing.
package plan

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Plan is how a file differs from the running join.
type Plan struct {
	Join   string `json:"join"`
	Exists bool   `json:"exists"`
	// Refused and MessagesDeleted sum up the changes.
	Refused         bool     `json:"refused"`
	MessagesDeleted uint64   `json:"messages_deleted"`
	Changes         []Change `json:"changes"`
	// Replay is nil unless it was asked for.
	*Replay
	Notes []string `json:"notes,omitempty"`
}

// Change is one setting that differs.
type Change struct {
	Setting string `json:"setting"`
	From    string `json:"from"`
	To      string `json:"to"`
	By      By     `json:"by"`
	Refused string `json:"refused,omitempty"`
	// MessagesDeleted counts the stored messages that it would delete at once.
	MessagesDeleted uint64 `json:"messages_deleted"`
	// Growth is set for a higher number of shards.
	Growth *Growth `json:"growth,omitempty"`
}

// By is what brings a change about.
type By string

// The ways in which a change is made.
const (
	ByRollout By = "rollout" // each shard, when a worker with the file takes it
	ByRun     By = "run"     // the first worker that starts with the file, or apply
	ByApply   By = "apply"   // apply --yes alone
	ByNothing By = "nothing" // it is refused
)

// Make compares a file with the join of its name.
func Make(ctx context.Context, js jetstream.JetStream, file *spec.Spec, options Options) (*Plan, error) {
	p := &Plan{Join: file.Name, Changes: []Change{}}
	running, err := catalog.StoredSpec(ctx, js, file.Name)
	if errors.Is(err, joinbucket.ErrNoJoin) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.Exists = true
	if file, err = spec.WithDescriptors(file, running); err != nil {
		return nil, err
	}
	// Compare the file's stream limits with the streams, even if the file is refused for other
	// reasons.
	limited := *running
	limited.Replicas, limited.MaxBytes, limited.Output.MaxAge, limited.Keep = file.Replicas, file.MaxBytes, file.Output.MaxAge, file.Keep
	limited.Output.Create = file.Output.Create
	s, err := store.Open(ctx, js, &limited, provision.Inspect)
	if err != nil {
		return nil, err
	}
	ofStreams, err := StreamChanges(ctx, s)
	if err != nil {
		return nil, err
	}
	ofShards, note, err := ShardChanges(ctx, s, file.Shards)
	if err != nil {
		return nil, err
	} else if note != "" {
		p.Notes, file = append(p.Notes, note), spec.WithShards(file, running.Shards)
	}
	for _, c := range slices.Concat(ofShards, differences(running, file), ofStreams) {
		switch {
		case c.Setting == "keep" && file.Keep < running.Keep:
			c.MessagesDeleted, err = s.Streams.CountDeletedInput(ctx)
		case changesStreams(c):
			err = checkStreams(ctx, s, file, &c)
		case c.Setting == "output.subject" && file.Output.Subject != "" && !file.Output.Create:
			err = checkTarget(ctx, s, forwarding.Rows, &c)
		case c.Setting == "output.dead" && file.Output.Dead != "" && !file.Output.Create:
			err = checkTarget(ctx, s, forwarding.Letters, &c)
		case c.Setting == "query.subject" && file.Query.Subject != "":
			if err = s.CheckQuerySubject(ctx, file.Query.Subject); errors.Is(err, catalog.ErrQueryHeld) {
				c.By, c.Refused, err = ByNothing, err.Error(), nil
			}
		}
		if err != nil {
			return nil, err
		}
		p.Changes = append(p.Changes, c)
		p.Refused, p.MessagesDeleted = p.Refused || c.By == ByNothing, p.MessagesDeleted+c.MessagesDeleted
	}
	if p.Notes = append(p.Notes, windowNotes(running, file)...); options.Replay {
		err = p.replay(ctx, s, running, file, options)
	}
	return p, err
}

// checkTarget marks a change of a route's subject as refused, if a worker would not start with the new
// subject.
func checkTarget(ctx context.Context, s *store.Store, route forwarding.Route, c *Change) error {
	target, err := s.Target(route, c.To)
	if err == nil {
		_, err = target.Find(ctx)
	}
	return refuseFor(ctx, c, err)
}

// refuseFor marks a change as refused because of an error, unless the error only says that the plan could not find out.
func refuseFor(ctx context.Context, c *Change, err error) error {
	if err == nil || ctx.Err() != nil || natsx.IsTransient(err) || errors.Is(err, nats.ErrPermissionViolation) {
		return err
	}
	c.By, c.Refused = ByNothing, err.Error()
	return nil
}

// StreamChanges returns how the streams differ from the settings that a store was opened with.
func StreamChanges(ctx context.Context, s *store.Store) (changes []Change, _ error) {
	found, err := s.Streams.Changes(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range found {
		change := Change{Setting: c.Setting, From: c.From, To: c.To, By: ByRun, Refused: c.Refused}
		switch {
		case c.Refused != "":
			change.By = ByNothing
		case c.Deletes:
			change.By = ByApply
			if change.MessagesDeleted, err = s.Streams.CountDeletedOutput(ctx, c); err != nil {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}
