// Package once joins files through an embedded server and a real shard owner.
//
// The files go in as the router's records do, in bundles, which keeps the server's time
// out of it. Only the records' own times move the clock, so the same files always give the same output.
package once

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oklog/run"

	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ops/tail"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// Config says what to join and where the results go.
type Config struct {
	Spec       *spec.Spec
	Input      *ingest.Merger
	Rows, Dead io.Writer
	// Kept, if set, takes the rows in place of Rows.
	Kept   *ingest.Rows
	Logger *slog.Logger
}

type job struct {
	Config
	store  *store.Store
	end    atomic.Uint64 // the sequence of the last bundle, once that is known
	result Result
}

// Run joins the files to their end, and returns what became of the records.
func Run(ctx context.Context, config Config) (_ *Result, err error) {
	server, err := embedded.Start(embedded.Config{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	js, err := server.Connect()
	if err != nil {
		return nil, err
	}
	defer js.Conn().Close()
	j := &job{Config: config, result: Result{join: config.Spec}}
	if j.store, err = store.Open(ctx, js, forFiles(config.Spec), store.Create); err != nil {
		return nil, err
	}

	committer := worker.NewCommitter(j.store, config.Logger, nil)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group run.Group
	for _, actor := range []func(context.Context) error{
		j.feed,
		func(ctx context.Context) error {
			return shard.Own(ctx, nil, shard.Config{
				Shard:     shard.In(j.store, 0),
				Committer: committer, MaxMessage: j.store.MaxMessage(), Logger: config.Logger, Once: true,
				Rules: func() format.Version { return format.Newest }, OnReader: j.watch,
			})
		},
		func(ctx context.Context) error {
			committer.Run(ctx)
			return ctx.Err()
		},
		j.print,
	} {
		group.Add(func() error { return actor(ctx) }, func(error) { cancel() })
	}
	if err := group.Run(); err != nil {
		return nil, err
	}
	j.result.mark.Counts.Filter(config.Spec, config.Input.Empty())
	return &j.result, nil
}

func (j *job) watch(reader *record.Reader) {
	if j.result.reader = reader; j.Input.HasCells() {
		for _, e := range reader.Expressions() {
			e.WatchTypes()
		}
	}
}

// forFiles returns the settings for a private server and input that ends.
func forFiles(join *spec.Spec) *spec.Spec {
	s := *join
	s.Shards, s.Replicas, s.MaxBytes, s.MaxWaiting = 1, 1, 0, cmp.Or(s.MaxWaiting, math.MaxInt64)
	s.Output = spec.Output{Pack: 1000}
	s.Sources, s.Tables = slices.Clone(s.Sources), slices.Clone(s.Tables)
	for _, input := range spec.Inputs(&s) {
		input.From, input.Format, input.Proto = spec.From{}, spec.FormatJSON, spec.Proto{}
	}
	for i := range s.Tables {
		s.Tables[i].MaxHeld = math.MaxInt64
	}
	return &s
}

// feed returns only on failure, or when ctx ends.
func (j *job) feed(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { // not waited for, because a read from a pipe cannot be interrupted
		if err := j.sendAll(ctx); err != nil {
			failed <- err
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *job) sendAll(ctx context.Context) error {
	c, err := shardlog.OpenBundleWriter(ctx, j.store.Shard(0), shardlog.Router, j.store.MaxMessage(), 0)
	if err == nil {
		err = c.Send(ctx, shardlog.Label{}) // dead letters show their seq, which starts at 2 in every version
	}
	for err == nil {
		var rec *record.Record
		if rec, err = j.Input.Next(); errors.Is(err, io.EOF) {
			j.end.Store(c.Last() + 1)
			return c.Send(ctx, shardlog.Label{End: true})
		} else if err != nil {
			break
		}
		if item := (shardlog.Item{Record: *rec}); !c.Add(&item) {
			if err = c.Send(ctx, shardlog.Label{}); err == nil && !c.Add(&item) {
				j.Input.SkipTooLarge(c.Room())
			}
		}
	}
	return err
}

// print returns when it has come to the mark of the last bundle.
func (j *job) print(ctx context.Context) (err error) {
	name := j.Spec.Name
	rows, dead := bufio.NewWriterSize(j.Rows, 64<<10), bufio.NewWriter(j.Dead)
	if j.Dead == j.Rows {
		dead = rows // so that their lines stay whole
	}
	// After a failure too, so that the output ends with a whole line.
	defer func() { err = errors.Join(err, rows.Flush(), dead.Flush()) }()
	for e, err := range j.store.Scan(ctx, store.Span{Stream: names.OutStream(name), Filter: ">", From: 1, To: store.Forever}) {
		switch {
		case err != nil:
		case e.Subject == names.Out(name, 0) && j.Kept != nil:
			err = j.keep(e)
		case e.Subject == names.Out(name, 0):
			err = tail.WriteLines(rows, e.Data)
		case names.IsDead(name, e.Subject):
			err = tail.WriteLines(dead, e.Data)
		default:
			var m *mark.Mark
			if m, err = mark.Decode(e.Data); err == nil && m.Seq > 0 && m.Seq == j.end.Load() {
				j.result.mark = m
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// keep takes a pack of rows for the joins that read them. Without time, the log has none to give them.
func (j *job) keep(pack *shardlog.Entry) error {
	places := row.Read(pack.Header)
	for line := range bytes.Lines(pack.Data) {
		var due time.Time
		if j.Spec.Timed() {
			due, places = places[0].Time, places[1:]
		}
		if err := j.Kept.Add(bytes.TrimSuffix(line, []byte("\n")), due); err != nil {
			return err
		}
	}
	return nil
}
