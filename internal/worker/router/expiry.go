package router

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// withExpiry returns a message with a header for the time at which its bucket lets it
// go, if it does: the server need not say when that happens. Another header says that versions
// before it are lost. No producer may set either.
func (s *sourceReader) withExpiry(e *shardlog.Entry) *shardlog.Entry {
	var life time.Duration
	if s.readsBucket() && !shardlog.IsMarker(e) {
		life = lifeOf(e, s.extent.MaxAge)
	}
	if s.table == nil || life == 0 && len(e.Header) == 0 && !s.table.afterGap {
		return e
	}
	change := *e
	change.Header = map[string][]string{}
	maps.Copy(change.Header, e.Header)
	maps.DeleteFunc(change.Header, func(name string, _ []string) bool {
		return strings.EqualFold(name, record.ExpiresHeader) || strings.EqualFold(name, record.GapHeader)
	})
	if s.table.afterGap {
		change.Header[record.GapHeader] = []string{"true"}
	}
	if life > 0 {
		change.Header[record.ExpiresHeader] = []string{strconv.FormatInt(e.Stamp.Add(life).UnixNano(), 10)}
	}
	return &change
}

// lifeOf returns how long a stream with a max_age keeps a message, or zero for ever.
func lifeOf(e *shardlog.Entry, maxAge time.Duration) time.Duration {
	const longest = 100 * 365 * 24 * time.Hour // whose end still has Unix nanoseconds
	life := maxAge
	for _, ttl := range e.Header["Nats-TTL"] {
		own, err := time.ParseDuration(ttl)
		if err != nil {
			own, _ = time.ParseDuration(ttl + "s") // the server has checked it
		}
		if own = own.Truncate(time.Second); strings.EqualFold(ttl, "never") {
			return 0
		} else if own > 0 && (life == 0 || own < life) {
			life = own
		}
	}
	return min(life, longest)
}
