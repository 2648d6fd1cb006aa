// Package survey reads the state of several joins concurrently. A join that cannot be read does not
// keep the others from being reported.
package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Survey is a reading of each of some joins.
type Survey []Reading

// Reading is a join's report, or why there is none.
type Reading struct {
	Join   string
	Report *status.Report
	Err    error
}

// Of reads the joins that have these settings.
func Of(ctx context.Context, js jetstream.JetStream, joins []*spec.Spec) Survey {
	return each(joins, func(join *spec.Spec) Reading { return read(ctx, js, join) })
}

// OfServer reads every join that the server has, by its stored settings.
func OfServer(ctx context.Context, js jetstream.JetStream) (Survey, error) {
	names, err := catalog.JoinNames(ctx, js)
	if err != nil {
		return nil, err
	}
	all := each(names, func(name string) Reading {
		join, err := catalog.StoredSpec(ctx, js, name)
		if err != nil {
			return Reading{Join: name, Err: err}
		}
		return read(ctx, js, join)
	})
	// A bucket without settings is of a join that is being created, or is no join's.
	return slices.DeleteFunc(all, func(r Reading) bool { return errors.Is(r.Err, joinbucket.ErrNoJoin) }), nil
}

func each[Join any](joins []Join, read func(Join) Reading) Survey {
	all := make(Survey, len(joins))
	var group errgroup.Group
	group.SetLimit(8)
	for i, join := range joins {
		group.Go(func() error {
			all[i] = read(join)
			return nil
		})
	}
	_ = group.Wait() // each error is in its reading
	return all
}

func read(ctx context.Context, js jetstream.JetStream, join *spec.Spec) Reading {
	s, err := store.Open(ctx, js, join, provision.Inspect)
	if err != nil {
		return Reading{Join: join.Name, Err: err}
	}
	report, err := health.Check(ctx, s)
	return Reading{join.Name, report, err}
}

// Err returns the errors of the joins that could not be read.
func (s Survey) Err() (all error) {
	if len(s) == 1 {
		return s[0].Err
	}
	for _, r := range s {
		if r.Err != nil {
			all = errors.Join(all, fmt.Errorf("join %s: %w", r.Join, r.Err))
		}
	}
	return all
}

// Check returns an error unless every join was read, and its health is ok.
func (s Survey) Check() error {
	all := s.Err()
	for _, r := range s {
		if r.Err == nil && r.Report.Health != status.OK {
			all = errors.Join(all, fmt.Errorf("join %s is %s: %s", r.Join, r.Report.Health, r.Report.Problems[0].Detail))
		}
	}
	return all
}

func (s Survey) reports() (reports []*status.Report) {
	for _, r := range s {
		if r.Err == nil {
			reports = append(reports, r.Report)
		}
	}
	return reports
}
