package forward

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// upgrade converts progress that version 2 stored. That version's forwarder made each message ID from the
// row's place in the output stream, and may have sent any row that is stored by now. So those rows must keep
// such IDs, which PlainUpTo records.
func (p *progress) upgrade(ctx context.Context) (err error) {
	if !p.Version.UpTo(version.Second) {
		return nil
	}
	p.Blocked = p.WhyBlocked()
	p.Version, p.Began = version.Newest, time.Now().UnixNano()
	p.PlainUpTo, err = p.outbox.End(ctx)
	return err
}
