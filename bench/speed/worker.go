//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const (
	// pollTime can be long, because a span ends at a row's stamp and not at a poll.
	pollTime = 250 * time.Millisecond
	// glanceTime is for a poll that takes one cheap request.
	glanceTime = 50 * time.Millisecond
	// patience is how long a worker may commit nothing.
	patience = 30 * time.Second
)

// progress adds up the shards' marks.
type progress struct{ shards, records, rows, deadLetters, entries, windows int }

// runWorker runs a worker until it has stored so many rows and dead letters, and
// returns when it started.
func (h *heat) runWorker(ctx context.Context, b *backlog, rows, deadLetters int) (start time.Time, _ error) {
	start, stop, err := h.begin()
	if err != nil {
		return start, err
	}
	defer stop()
	return start, h.withWorker(ctx, b, func(ctx context.Context) error {
		if err := b.await(ctx, func(p progress) bool { return p.rows >= rows }); err != nil {
			return err
		}
		stop()
		return b.await(ctx, func(p progress) bool { return p.deadLetters >= deadLetters })
	})
}

// withWorker runs a worker, on a connection of its own, for as long as watch takes.
func (h *heat) withWorker(ctx context.Context, b *backlog, watch func(context.Context) error) error {
	js, err := h.connect()
	if err != nil {
		return err
	}
	return b.work(ctx, js, watch)
}

// work is withWorker on a given connection, which it closes.
func (b *backlog) work(ctx context.Context, js jetstream.JetStream, watch func(context.Context) error) error {
	defer js.Conn().Close()
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error)
	go func() {
		err := worker.Run(ctx, js, b.Spec, worker.Options{Logger: logger})
		cancel()
		ended <- err
	}()
	err := watch(ctx)
	cancel()
	return cmp.Or(<-ended, err)
}

func (b *backlog) await(ctx context.Context, reached func(progress) bool) error {
	return b.awaitEvery(ctx, pollTime, reached)
}

func (b *backlog) awaitEvery(ctx context.Context, period time.Duration, reached func(progress) bool) error {
	return poll(ctx, period, "the worker", func() (progress, error) { return b.progress(ctx) }, reached)
}

// poll reads a value until it has reached some point, or has stood still for too long.
func poll[T comparable](ctx context.Context, period time.Duration, what string, read func() (T, error), reached func(T) bool) error {
	var last T
	for moved := time.Now(); time.Since(moved) < patience; {
		now, err := read()
		switch {
		case natsx.IsTransient(err):
		case err != nil || reached(now):
			return err
		case now != last:
			last, moved = now, time.Now()
		}
		if err := sleep(ctx, period); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s has been stuck for %s at %+v", what, patience, last)
}

func (b *backlog) progress(ctx context.Context) (p progress, _ error) {
	for shard := range b.Spec.Shards {
		m, _, err := b.Output.Mark(ctx, shard)
		if errors.Is(err, natsx.ErrNotFound) {
			continue
		} else if err != nil {
			return p, err
		}
		p.shards++
		p.rows += int(m.Counts.Rows)
		p.windows += m.Windows
		for _, table := range m.Tables {
			p.entries += table.Keys
		}
		for _, source := range m.Counts.Sources {
			p.records += int(source.In)
			for _, n := range source.Dead {
				p.deadLetters += int(n)
			}
		}
	}
	return p, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
