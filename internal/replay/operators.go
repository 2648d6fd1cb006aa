package replay

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// This file alone knows how to get the concrete operator that serves a join.

// newOperator returns a shard's operator as it is before the first entry of the log.
// The operator decides by the given version of the rules.
func newOperator(rules version.Number, join *spec.Spec, shard int, store cold.Store, emit operator.Emit) (operator.Operator, error) {
	return form.New(rules, join, shard, store, emit)
}

// restoreOperator reads what [operator.Operator.Snapshot] has written.
func restoreOperator(r io.Reader, store cold.Store, emit operator.Emit) (operator.Operator, error) {
	return form.Restore(r, store, emit)
}

// Unsettled counts, by source, the records that no outcome has settled yet. It reads the cold part too.
func (p *Player) Unsettled() ([]uint64, error) {
	return form.CountUnsettled(p.Operator), p.Err()
}
