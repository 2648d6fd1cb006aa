package forward

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// upgrade takes over progress of the second version. Its forwarder gave every row an id by
// its place, and may have sent any that is stored by now.
func (p *progress) upgrade(ctx context.Context) (err error) {
	if !p.Version.UpTo(version.Second) {
		return nil
	}
	p.Blocked = p.WhyBlocked()
	p.Version, p.Began = version.Newest, time.Now().UnixNano()
	p.PlainUpTo, err = p.outbox.End(ctx)
	return err
}
