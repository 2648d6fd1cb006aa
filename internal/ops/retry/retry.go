// Package retry feeds dead letters to their shards again, each once.
//
// Records travel in bundles whose labels say which letters have been fed, and a
// bundle is stored only if it follows the last one read. So neither a kill nor
// a second run at the same time can feed a letter twice.
package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// Options choose the letters. An empty Reason or Source means any.
type Options struct {
	Reason record.Reason
	Source string
	DryRun bool // write nothing
	// AbandonSkipped feeds letters even where that makes skipped ones between them count as fed.
	AbandonSkipped bool
}

// Check returns an error for a reason or a source that the join cannot have.
func (o Options) Check(join *spec.Spec) error {
	if o.Reason != "" && !slices.Contains(mark.Reasons[:], o.Reason) {
		return fmt.Errorf("there is no reason %q: the reasons are %s", o.Reason, strings.Join(Reasons(), ", "))
	}
	if o.Source != "" && spec.InputIndex(join, o.Source) < 0 {
		return fmt.Errorf("the join has no source %q: its sources are %s", o.Source, strings.Join(spec.InputNames(join), ", "))
	}
	return nil
}

// Reasons returns the values that [Options.Reason] may have.
func Reasons() (names []string) {
	for _, reason := range mark.Reasons {
		names = append(names, string(reason))
	}
	return names
}

// Run feeds the dead letters that are stored when it starts. A record that becomes a dead letter again during
// the run is not fed a second time. After an error the summary has what is known to have been fed.
func Run(ctx context.Context, s *store.Store, options Options) (*Summary, error) {
	summary := &Summary{dryRun: options.DryRun, counts: map[outcome]int{}}
	if err := s.Topology().CheckSettled(); err != nil {
		return summary, err
	}
	out, err := s.NATS.Stream(names.OutStream(s.Spec.Name)).Info(ctx)
	if err != nil {
		return summary, err
	}
	workers, err := roster.Read(ctx, s)
	if err != nil {
		return summary, err
	}
	reader, err := record.NewReader(s.Spec)
	if err != nil {
		return summary, err
	}
	decoders := map[string]*body.Decoder{}
	for _, source := range s.Spec.Sources {
		if decoders[source.Name], err = body.NewDecoder(&source); err != nil {
			return summary, err
		}
	}
	shardClocks := clocks(s, workers)
	for {
		summary.startOver()
		p := &pass{store: s, options: options, out: out, reader: reader, decoders: decoders, summary: summary, clocks: shardClocks, targets: make([]*target, s.Topology().Count())}
		// A conflict means that another run, or a trim, got a bundle in. Its label says what is left.
		if err := p.run(ctx); !errors.Is(err, natsx.ErrConflict) {
			return summary, err
		}
	}
}

// pass is one reading of the letters.
type pass struct {
	store    *store.Store
	options  Options
	out      *jetstream.StreamInfo // as the run found it
	reader   *record.Reader
	decoders map[string]*body.Decoder // by source; nil for JSON
	summary  *Summary
	clocks   []clock   // by shard
	targets  []*target // by shard; nil until a letter belongs there
}

func (p *pass) run(ctx context.Context) error {
	span := natsx.Span{Stream: p.out.Config.Name, Filter: names.DeadLettersOf(p.store.Spec.Name, string(p.options.Reason), p.options.Source), From: 1, To: p.out.State.LastSeq}
	for e, err := range p.store.NATS.Scan(ctx, span) {
		if err == nil {
			err = p.take(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	// Each may wait for the router, so they wait together.
	var group errgroup.Group
	group.SetLimit(128)
	for _, t := range p.targets {
		if t != nil {
			group.Go(func() error { return t.store(ctx) })
		}
	}
	err := group.Wait()
	for _, t := range p.targets {
		if t != nil {
			t.tally()
		}
	}
	return err
}

// take feeds one stored letter, or counts why not.
func (p *pass) take(ctx context.Context, e *shardlog.Entry) error {
	l, err := deadletter.Decode(e.Data)
	if err != nil {
		return fmt.Errorf("message %d of stream %s: %w", e.Seq, p.out.Config.Name, err)
	}
	c, err := p.examine(ctx, l)
	if err != nil {
		return err
	}
	t, err := p.target(ctx, c.shard)
	if err != nil {
		return err
	}
	result := outcome{category{l.Reason, l.Source}, p.judge(c, t, e)}
	if spec.InputIndex(p.store.Spec, l.Source) < 0 {
		result.source = unknownSource // a producer's text, of which there can be any amount
	}
	switch {
	case result.verdict == fedBefore:
	case result.verdict == refused && record.IsUndecodable(l.Detail): // its key, and so its shard, is not known yet
		p.skipEverywhere(result.category)
	case !result.verdict.feeds():
		t.fedLetters.skip(result.category)
	case p.options.DryRun:
		t.fedLetters.add(result.category, e)
	default:
		return t.feed(ctx, c, result, e)
	}
	p.summary.counts[result]++
	return nil
}

func (p *pass) skipEverywhere(in category) {
	for _, t := range p.targets {
		if t != nil {
			t.fedLetters.skip(in)
		}
	}
}

func (p *pass) target(ctx context.Context, shard int) (_ *target, err error) {
	if p.targets[shard] == nil {
		p.targets[shard], err = openTarget(ctx, p.store, shard, p.clocks[shard], p.out.State.FirstTime, p.summary)
	}
	return p.targets[shard], err
}
