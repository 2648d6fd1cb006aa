package forward

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// inherit returns a lane's share of the progress of version 2, once no forwarder of that version can send another
// row. Such a forwarder would not know what the lanes have sent, and would send a pack of rows whole.
//
// It made each message ID from the row's place in the output stream, and may have sent any row that is stored by
// now. So those rows must keep such IDs, which PlainUpTo records.
func inherit(ctx context.Context, outbox Outbox) (share *forwarding.Progress, revision uint64, err error) {
	if err := outbox.RetireV2(ctx); err != nil {
		return nil, 0, err
	}
	time.Sleep(commitPeriod) // after which it has to commit before it sends
	if share, revision, err = outbox.Progress(ctx); err == nil && revision == 0 {
		share.PlainUpTo, err = outbox.End(ctx)
	}
	return share, revision, err
}
