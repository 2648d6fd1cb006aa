package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// checkUnread refuses a join whose output another join reads.
func (p *Plan) checkUnread(ctx context.Context) error {
	name := p.store.Spec.Name
	if _, err := p.store.NATS.Stream(names.OutStream(name)).Info(ctx); errors.Is(err, natsx.ErrNoStream) {
		return nil // there is nothing left to read
	} else if err != nil {
		return err
	}
	// The stored settings also show a reader that has not run yet, or that reads by
	// subject, and they leave out a reader that is gone but has not said so.
	readers, err := p.store.OtherReaders(ctx, names.OutStream(name))
	if errors.Is(err, nats.ErrPermissionViolation) {
		readers, err = p.store.Bucket.Readers(ctx)
	}
	// If joins read each other, one of them has to be deleted first, so such readers do not count.
	readers = slices.DeleteFunc(readers, func(reader string) bool { return p.reads(ctx, name, reader, map[string]bool{}) })
	if err != nil || len(readers) == 0 {
		return err
	}
	slices.Sort(readers)
	return fmt.Errorf("join %q is read by %s, which would stop for good: run worker delete --join %s first; nothing was deleted",
		name, strings.Join(readers, " and "), readers[0])
}

// reads reports whether one join is known to read another's output, however indirectly.
func (p *Plan) reads(ctx context.Context, reader, name string, seen map[string]bool) bool {
	if seen[reader] {
		return false
	}
	seen[reader] = true
	stored, err := p.store.Other(ctx, reader)
	return err == nil && slices.ContainsFunc(stored.Origins, func(origin bucket.Origin) bool {
		read, isOutput := names.JoinOfOutput(origin.Stream)
		return isOutput && (read == name || p.reads(ctx, read, name, seen))
	})
}

// unsubscribe tells each join that this join reads that the reading has ended. It takes the list
// from the stored settings or, failing that, from the file.
func (p *Plan) unsubscribe(ctx context.Context) error {
	read := spec.JoinsRead(p.store.Spec)
	if stored, err := p.store.Other(ctx, p.store.Spec.Name); err == nil {
		read = spec.JoinsRead(stored.Spec)
	}
	for _, name := range read {
		if err := p.store.Chain.Unsubscribe(ctx, name); err != nil {
			return fmt.Errorf("telling join %q that it is read no more: %w", name, err)
		}
	}
	return nil
}
