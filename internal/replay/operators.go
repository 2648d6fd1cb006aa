package replay

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// This file alone knows which concrete operator serves a join.

// NewOperator returns a shard's operator as it is before the first entry of the log.
// The operator decides by the given version of the rules.
func NewOperator(rules version.Number, join *spec.Spec, shard int, emit operator.Emit) (operator.Operator, error) {
	op, err := match.NewAt(rules, join, shard, cold.None, emit)
	if err != nil {
		return nil, err
	}
	return op, nil
}

// restoreOperator reads what [operator.Operator.Snapshot] has written.
func restoreOperator(r io.Reader, emit operator.Emit) (operator.Operator, error) {
	op, err := match.Restore(r, cold.None, emit)
	if err != nil {
		return nil, err
	}
	return op, nil
}
