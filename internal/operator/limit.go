package operator

// RowLimiter is an [Operator] whose later decisions depend on whether a row fitted in a message. The limit is
// part of its state, so that a replay decides the same on any server.
type RowLimiter interface {
	// LimitRows says how many bytes a row may have, with its key in a header. Like new settings, a limit that
	// has changed takes a snapshot before any further input.
	LimitRows(bytes int) (changed bool)
}
