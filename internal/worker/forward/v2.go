package forward

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// upgrade takes over progress of the second version. Its forwarder gave every row an id by
// its place, and may have sent any that is stored by now.
func (l *ledger) upgrade(ctx context.Context) (err error) {
	if !l.Version.UpTo(version.Second) {
		return nil
	}
	l.Blocked = l.WhyBlocked()
	l.Version, l.Began = version.Newest, time.Now().UnixNano()
	l.PlainUpTo, err = l.outbox.End(ctx)
	return err
}
