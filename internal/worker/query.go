package worker

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/service"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// listen takes the requests on query.subject until stop is called. For a join without one, the service is nil.
func (w *Worker) listen(ctx context.Context, s *store.Store) (_ *service.Service, stop func(), err error) {
	if s.Spec.Query.Subject == "" {
		return nil, func() {}, nil
	}
	check := func() (any, error) { return nil, s.CheckQuerySubject(ctx, s.Spec.Query.Subject) }
	if _, err := natsx.Await(ctx, w.logger, check); err != nil {
		return nil, nil, err
	}
	queries := service.New(service.Config{Conn: w.config.JS.Conn(), Spec: s.Spec, Logger: w.logger, Worker: w.config.ID, OnRequest: w.config.OnQuery})
	stop, err = queries.Listen()
	return queries, stop, err
}

// own is [shard.Own], and meanwhile answers the shard's requests unless queries is nil.
func own(ctx context.Context, stop <-chan struct{}, s *store.Store, queries *service.Service, config shard.Config) error {
	if queries != nil {
		config.Inquiries = shard.NewInquiries()
		stopAnswering, err := queries.Answer(service.Shard{Number: config.Number, Origins: s.Origins, Inquire: func(ctx context.Context, read shard.Read) error {
			return config.Inquire(ctx, config.Inquiries, read)
		}})
		if err != nil {
			return err
		}
		defer stopAnswering()
	}
	return shard.Own(ctx, stop, config)
}
