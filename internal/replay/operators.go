package replay

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// NewOperator returns a shard's operator as it is before the first entry of the log.
// The operator decides by the given version of the rules.
func NewOperator(rules version.Number, join *spec.Spec, shard int, emit operator.Emit) (operator.Operator, error) {
	return form.New(rules, join, shard, cold.None, emit)
}

// restoreOperator reads what [operator.Operator.Snapshot] has written.
func restoreOperator(r io.Reader, emit operator.Emit) (operator.Operator, error) {
	return form.Restore(r, cold.None, emit)
}
