package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Other returns another join as it is stored, to look at. It fails with [ErrNoJoin].
func (s *Store) Other(ctx context.Context, name string) (*Store, error) {
	other := &Store{JS: s.JS, Spec: &spec.Spec{Name: name}, level: s.level, working: s.working}
	other.blamed.Store(new(s.JS.Conn().LastError()))
	stored, err := other.readSettings(ctx)
	if isAbsent(err) {
		return nil, fmt.Errorf("join %q %w", name, ErrNoJoin)
	} else if err != nil {
		return nil, fmt.Errorf("join %q: %w", name, err)
	}
	other.Spec, other.Origins = stored.Spec, stored.Origins
	return other, nil
}

// Rows is the rows of one shard of a join, as another join reads them.
type Rows struct {
	Source
	shard int
}

// Mark returns the shard's mark, or ErrNotFound.
func (r *Rows) Mark(ctx context.Context) (*mark.Mark, error) {
	m, _, err := r.store.Mark(ctx, r.shard)
	return m, err
}

// Scan yields the shard's messages of rows from one sequence to another, both included.
func (r *Rows) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return r.store.Scan(ctx, Span{r.stream, r.subject, from, to})
}

// ReadJoin is another join, as this one reads it.
type ReadJoin struct {
	Spec   *spec.Spec
	Shards []*Rows
}

// Subscribe tells another join that this one reads it. It fails with [ErrNoJoin].
func (s *Store) Subscribe(ctx context.Context, name string) (read ReadJoin, _ error) {
	first, err := s.Other(ctx, name)
	if err != nil {
		return read, err
	}
	if err := s.checkCycle(ctx); err != nil { // two joins may have been created at once
		return read, err
	}
	if e, err := first.Key(ctx, names.ReaderKey(s.Spec.Name)); errors.Is(err, ErrNotFound) || err == nil && len(e.Data) == 0 {
		if err := first.putReader(ctx, s.Spec.Name, 0); err != nil {
			return read, err
		}
	} else if err != nil {
		return read, err
	}
	read.Spec = first.Spec
	for n := range first.Spec.Shards {
		read.Shards = append(read.Shards, &Rows{Source{store: first, stream: names.OutStream(name), subject: names.Out(name, n)}, n})
	}
	return read, nil
}

// ReportRead tells another join that this one needs none of its output before a sequence.
func (s *Store) ReportRead(ctx context.Context, name string, next uint64) error {
	first, err := s.Other(ctx, name)
	if err != nil {
		return err
	}
	return first.putReader(ctx, s.Spec.Name, next)
}

func (s *Store) putReader(ctx context.Context, reader string, next uint64) error {
	data, err := json.Marshal(bucket.Reader{Version: version.Newest, Next: next})
	if err == nil {
		_, err = s.PutKey(ctx, names.ReaderKey(reader), data)
	}
	if err != nil {
		return fmt.Errorf("registering as a reader of join %q: %w", s.Spec.Name, err)
	}
	return nil
}

// Unsubscribe undoes [Store.Subscribe], if there is anything to undo.
func (s *Store) Unsubscribe(ctx context.Context, name string) error {
	first, err := s.Other(ctx, name)
	if errors.Is(err, ErrNoJoin) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = first.PutKey(ctx, names.ReaderKey(s.Spec.Name), nil)
	return err
}

// checkCycle refuses a join that would come to read its own rows through stored ones.
// Each would wait for the progress of the next for ever.
func (s *Store) checkCycle(ctx context.Context) error {
	seen := map[string]bool{}
	var follow func(join *spec.Spec, way []string) error
	follow = func(join *spec.Spec, way []string) error {
		for _, name := range spec.JoinsRead(join) {
			way := append(slices.Clip(way), name)
			if name == s.Spec.Name {
				return &spec.Error{Problem: fmt.Sprintf("join %s reads %s, which is a cycle: remove one of those from settings, or delete one of those joins",
					name, strings.Join(way, ", which reads "))}
			}
			if seen[name] {
				continue
			}
			seen[name] = true
			next, err := s.Other(ctx, name)
			if err == nil {
				err = follow(next.Spec, way)
			}
			if err != nil && !errors.Is(err, ErrNoJoin) {
				return err
			}
		}
		return nil
	}
	return follow(s.Spec, nil)
}

// checkCreate refuses a from.create whose stream would keep another join from making its own.
func (s *Store) checkCreate() error {
	for i, input := range spec.Inputs(s.Spec) {
		if join, isOutput := names.OutputOf(input.From.Subject); isOutput && input.From.Create {
			return &spec.Error{Problem: fmt.Sprintf("%s.from.create would take the subject %s from join %s, which could then store nothing: "+
				"write from: {join: %[3]s}, or remove create", spec.InputPath(s.Spec, i), input.From.Subject, join)}
		}
	}
	return nil
}
