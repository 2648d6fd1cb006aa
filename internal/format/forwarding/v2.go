package forwarding

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// WhyBlocked returns why no row can be sent, or "" if rows can be sent. It hides the cause
// that version 2 stored, because that text has a row's subject, which may hold private data.
func (p *Progress) WhyBlocked() string {
	if p.Version.UpTo(version.Second) && p.Blocked != "" {
		return "the last try to send a row failed"
	}
	return p.Blocked
}

// ShareOf returns a lane's part of the progress of version 2, which had one forwarder for all shards. The totals go to
// the first lane.
func (p *Progress) ShareOf(lane Lane) *Progress {
	share := *p
	share.Ahead = slices.DeleteFunc(slices.Clone(p.Ahead), func(s Settled) bool { return !lane.Has(s.Shard) })
	share.Shards = make([]Tally, len(p.Shards))
	for _, shard := range lane.Shards(len(p.Shards)) {
		share.Shards[shard] = p.Shards[shard]
	}
	if lane.Number > 0 {
		share.Sent, share.Refused, share.Expired, share.LastRefusal, share.LastExpiry = 0, 0, 0, Refusal{}, time.Time{}
	}
	return &share
}
