// Package form gives a join the operator of its form. It alone knows every concrete operator.
package form

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/view"
	"github.com/jetjoin/jetjoin/internal/operator/window"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Operator is an [operator.Operator], with what commands need of it beyond what a shard's owner does.
type Operator interface {
	operator.Operator
	// ReadFiles gives the operator the clock for records that come from files. It must come before any input.
	ReadFiles(now time.Time, stamped bool)
	// Summary returns the part of Stats that takes no memory to find.
	Summary() operator.Summary
	// Versions returns what the named table holds for a key, earliest first. The versions are valid
	// until the operator changes.
	Versions(table string, key []string) []lookup.Version
}

// New returns a shard's empty operator, which decides by the given version of the rules.
func New(rules version.Number, join *spec.Spec, shard int, store cold.Store, emit operator.Emit) (Operator, error) {
	switch spec.FormOf(join) {
	case spec.FormView:
		return orNil(view.New(join, shard, store, emit))
	case spec.FormWindow:
		return orNil(window.New(join, shard, store, emit))
	}
	return orNil(match.NewAt(rules, join, shard, store, emit))
}

// Restore returns the operator that wrote a snapshot. store must be the cold part as it was then.
// The first frame of every form's snapshot is a JSON object, with the join's settings under "spec".
func Restore(r io.Reader, store cold.Store, emit operator.Emit) (Operator, error) {
	form, r := formOf(r)
	switch form {
	case spec.FormView:
		return orNil(view.Restore(r, store, emit))
	case spec.FormWindow:
		return orNil(window.Restore(r, store, emit))
	}
	return orNil(match.Restore(r, store, emit))
}

// formOf returns the form of a snapshot's join, and a reader of the whole snapshot. It takes a snapshot that it
// cannot read for that of a match, whose operator then says what is wrong.
func formOf(r io.Reader) (spec.Form, io.Reader) {
	var seen bytes.Buffer
	var header struct{ Spec spec.Spec }
	body, err := frames.NewReader(io.TeeReader(r, &seen)).Next()
	if r = io.MultiReader(&seen, r); err != nil || json.Unmarshal(body, &header) != nil {
		return spec.FormMatch, r
	}
	return spec.FormOf(&header.Spec), r
}

// orNil keeps a nil pointer from becoming an Operator that is not nil.
func orNil[O Operator](op O, err error) (Operator, error) {
	if err != nil {
		return nil, err
	}
	return op, nil
}

// Held is a record that waits for a partner or a table.
type Held = match.Held

// HeldBy yields the records that an operator has waiting in memory. Only a match has any.
func HeldBy(op operator.Operator) iter.Seq[Held] {
	if join, ok := op.(*match.Join); ok {
		return join.Held()
	}
	return func(func(Held) bool) {}
}

// HeldOf yields the records that an operator has waiting with a key, in memory or in the cold part.
func HeldOf(op operator.Operator, key []string) iter.Seq[Held] {
	if join, ok := op.(*match.Join); ok {
		return join.HeldOf(key)
	}
	return func(func(Held) bool) {}
}

// CountUnsettled returns, by source, how many of an operator's records no outcome has settled yet.
func CountUnsettled(op operator.Operator) []uint64 {
	if join, ok := op.(*match.Join); ok {
		return join.CountUnsettled()
	}
	return make([]uint64, len(op.Spec().Sources))
}

// LimitMemories bounds what an operator with no cold part remembers of the records that have left it.
func LimitMemories(op operator.Operator) {
	if join, ok := op.(*match.Join); ok {
		join.LimitMemories()
	}
}

// looksUp is an operator whose rows look tables up.
type looksUp interface{ Tables() *lookup.Tables }

// CopyTables gives an operator that has read nothing the entries of another's tables that were stored by a time.
// The other keeps its entries. Both must have the same tables, by name and key.
func CopyTables(to, from operator.Operator, until time.Time) error {
	taker, takes := to.(looksUp)
	giver, gives := from.(looksUp)
	if !takes || !gives {
		return nil
	}
	return taker.Tables().CopyEntries(giver.Tables(), until)
}
