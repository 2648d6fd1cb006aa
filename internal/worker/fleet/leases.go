package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Member is a worker in the fleet.
type Member struct {
	// Session is drawn at random at each start, so workers may share an ID.
	Session string
	bucket.Member

	beat     time.Time // when it last wrote, by the server's clock
	revision uint64
}

func (m *Member) offers(slot int) bool {
	return !m.Leaving && (len(m.Slots) == 0 || slices.Contains(m.Slots, slot))
}

// lease holds its holder's session, and lasts as long as that member keeps writing
// its own key.
type lease struct {
	holder   string
	revision uint64
	taken    time.Time
}

// view is the fleet's keys at one moment.
type view struct {
	members []Member         // by session
	leases  map[string]lease // by job
}

// alive returns the members whose last beat is recent at the given server time.
func (v view) alive(now time.Time) []Member {
	return slices.DeleteFunc(slices.Clone(v.members), func(m Member) bool { return now.Sub(m.beat) > LeaseTime })
}

func find(members []Member, session string) (Member, bool) {
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Session == session }); i >= 0 {
		return members[i], true
	}
	return Member{}, false
}

// leaseTable is the fleet's part of the bucket. It remembers what it has read, since
// between two rounds little changes but the members' beats.
type leaseTable struct {
	store    *store.Store
	values   map[string]shardlog.Entry
	revision uint64    // the highest among them
	whole    time.Time // when all keys were last read, which alone shows those that are gone
}

// refresh has the next read take all keys.
func (t *leaseTable) refresh() { t.whole = time.Time{} }

// read may be answered by a replica that is behind.
func (t *leaseTable) read(ctx context.Context) (view, error) {
	if time.Since(t.whole) > 10*time.Second {
		t.values, t.revision, t.whole = map[string]shardlog.Entry{}, 0, time.Now()
	}
	changed, err := t.store.Keys(ctx, names.FleetKeys, t.revision)
	if err != nil {
		return view{}, fmt.Errorf("reading the leases: %w", err)
	}
	for key, value := range changed {
		t.values[key], t.revision = value, max(t.revision, value.Seq)
	}
	return decode(t.values), nil
}

func decode(values map[string]shardlog.Entry) view {
	v := view{leases: make(map[string]lease, len(values))}
	for key, value := range values {
		if job, isLease := strings.CutPrefix(key, names.LeaseKey("")); isLease {
			v.leases[job] = lease{string(value.Data), value.Seq, value.Stamp}
		} else if session, isMember := strings.CutPrefix(key, names.MemberKey("")); isMember {
			if m := (Member{Session: session, beat: value.Stamp, revision: value.Seq}); json.Unmarshal(value.Data, &m.Member) == nil {
				v.members = append(v.members, m)
			}
		}
	}
	slices.SortFunc(v.members, func(a, b Member) int { return strings.Compare(a.Session, b.Session) })
	return v
}

// swap gives a lease to a session, or to none, if it is still as it was read.
func (t *leaseTable) swap(ctx context.Context, job string, was lease, session string) error {
	return t.store.SwapKey(ctx, names.LeaseKey(job), was.revision, []byte(session))
}

func (t *leaseTable) forget(ctx context.Context, session string) error {
	delete(t.values, names.MemberKey(session))
	return t.store.ForgetKey(ctx, names.MemberKey(session))
}
