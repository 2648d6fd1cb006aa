package form

import (
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/window"
)

// OpenWindow is a window that is yet to close, with its row so far.
type OpenWindow = window.Open

// OpenWindows returns a key's open windows, earliest first. An operator of another form has none.
func OpenWindows(op operator.Operator, key []string) []OpenWindow {
	if join, ok := op.(*window.Join); ok {
		return join.OpenWindows(key)
	}
	return nil
}
