package router

import (
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
)

// This is by which version's rules the router reads a message.
//
// The shards' cursors differ, so one message may be read by several routers, for
// some shards each. All must find the same records in it. So newer rules start in
// each source at a sequence that no shard has been sent anything of, and the cursors
// carry that sequence.

// adopt starts the second version's rules, once the fleet or an earlier router has.
func (r *router) adopt(ctx context.Context) error {
	r.version = max(r.version, spec.Needs(r.Spec), min(r.Rules(), format.Second))
	if slices.ContainsFunc(r.readers, (*sourceReader).raised) {
		r.version = max(r.version, format.Second)
	}
	for _, s := range r.readers {
		if r.version < format.Second || s.raised() {
			continue
		}
		if err := r.fence(ctx); err != nil {
			return err
		}
		s.cursor.Second = r.untouched(s)
	}
	return nil
}

// fence sends a bundle to each shard whose last is of an earlier version. After it
// a stale router cannot move that shard's cursors on by the earlier rules.
func (r *router) fence(ctx context.Context) error {
	r.fencing = slices.ContainsFunc(r.outlets, func(o *outlet) bool { return o.writer.Last() > 0 && o.older(r.version) })
	if !r.fencing {
		return nil
	}
	defer func() { r.fencing = false }()
	return r.send(ctx)
}

func (o *outlet) older(than format.Version) bool { return o.writer.Label().Version < than }

func (s *sourceReader) raised() bool { return s.cursor.Second > 0 }

// untouched returns the sequence from which nothing of a source has been routed.
func (r *router) untouched(s *sourceReader) uint64 {
	furthest := s.cursor
	for _, o := range r.outlets {
		if told := o.writer.Cursors[s.name]; furthest.Before(told) {
			furthest = told
		}
	}
	if furthest.Line > 0 || furthest.Index > 0 {
		return furthest.Seq + 1
	}
	return max(furthest.Seq, 1)
}

// rules returns the version that the head is read by.
func (s *sourceReader) rules() format.Version {
	if s.raised() && s.head.Seq >= s.cursor.Second {
		return format.Second
	}
	return format.First
}
