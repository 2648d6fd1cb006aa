package forward

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/version"
)

// upgrade takes over progress of the second version. Its forwarder gave every row an id by
// its place, and may have sent any that is stored by now.
func (l *ledger) upgrade(ctx context.Context) (err error) {
	if !l.Version.UpTo(version.Second) {
		return nil
	}
	l.Blocked = whyBlocked(&l.Progress)
	l.Version, l.Began = version.Newest, time.Now().UnixNano()
	l.PlainUpTo, err = l.outbox.End(ctx)
	return err
}

// whyBlocked hides the cause that the second version stored, which has a row's own subject.
func whyBlocked(p *forwarding.Progress) string {
	if p.Version.UpTo(version.Second) && p.Blocked != "" {
		return "the last try to send a row failed"
	}
	return p.Blocked
}
