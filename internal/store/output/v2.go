package output

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Version 2 had one forwarder and one progress for all shards. That progress stays where it is, and a lane that has
// none of its own starts from its share.

func (o *Outbox) undivided(ctx context.Context) (*forwarding.Progress, uint64, error) {
	e, err := o.join.Bucket.Key(ctx, names.UndividedProgressKey)
	if err != nil {
		return nil, 0, err
	}
	p, err := forwarding.Decode(e.Data, o.join.Topology().Count())
	return p, e.Seq, err
}

func (o *Outbox) shareOfV2(ctx context.Context) (*forwarding.Progress, error) {
	p, _, err := o.undivided(ctx)
	if err != nil {
		return nil, err
	}
	return p.ShareOf(o.lane), nil
}

// RetireV2 gives the progress of version 2 the newest version. A forwarder of version 2 then fails at its next
// commit, and leaves its job to the other workers.
func (o *Outbox) RetireV2(ctx context.Context) error {
	for {
		p, revision, err := o.undivided(ctx)
		if err != nil || !p.Version.UpTo(version.Second) {
			return err
		}
		p.Blocked = p.WhyBlocked()
		p.Version, p.Began = version.Newest, time.Now().UnixNano()
		data, err := p.Encode()
		if err == nil {
			_, err = o.join.Bucket.AdvanceKey(ctx, names.UndividedProgressKey, revision, data)
		}
		if !errors.Is(err, natsx.ErrConflict) {
			return err
		}
	}
}
