package reader

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// isOfV2 reports whether version 2 stored a cursor among rows. Such a cursor has the stored time
// of the last message that it read, but no stamp and no last row.
func isOfV2(c shardlog.Cursor) bool { return c.Stamp == 0 && !c.Time.IsZero() }

// lastRowOf returns as much as a cursor says of the last row that it has read.
func lastRowOf(c shardlog.Cursor) shardlog.RowPrint {
	if c.LastRow.Number == 0 && c.Row > 1 {
		return shardlog.RowPrint{Number: c.Row - 1, Due: c.Time.UnixNano()}
	}
	return c.LastRow
}

// hasLastMessageOfV2 reports whether the last message that a cursor of version 2 read is still there.
func (r *Rows) hasLastMessageOfV2(ctx context.Context, c shardlog.Cursor) (bool, error) {
	e, err := r.stream.After(ctx, c.Time.Add(-time.Nanosecond))
	if errors.Is(err, natsx.ErrNotFound) {
		return false, nil
	}
	return e.Stamp.Equal(c.Time), err
}

// loadedByV2 reports whether version 2 loaded the bucket under the current settings, and the reload can wait
// until the router has caught up. A reload is needed because version 2 treated only an empty value as a
// delete. If the table has where or delete_when, version 2 kept entries that are now wrong, so the result is
// false and the bucket is loaded again at once.
func (b *Bucket) loadedByV2() bool {
	return !b.isHistory() && b.Table.Where == "" && b.Table.DeleteWhen == "" && b.Cursor.Terms == b.termsWith("")
}
