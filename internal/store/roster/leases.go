package roster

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

// LeaseTime is how long a member keeps its leases after its last heartbeat.
const LeaseTime = 2500 * time.Millisecond

// Member is a worker in the fleet.
type Member struct {
	// Session is drawn at random at each start, so workers may share an ID.
	Session string
	bucket.Member

	Beat     time.Time // its last heartbeat, by the server's clock
	Revision uint64    // of its key in the bucket
}

// Offers reports whether the member is willing to take the job in a slot.
func (m *Member) Offers(slot int) bool {
	return !m.Leaving && (len(m.Slots) == 0 || slices.Contains(m.Slots, slot))
}

// Lease says which member does a job. A lease is never renewed: it lasts as long as
// its holder keeps sending heartbeats.
type Lease struct {
	Holder   string // the member's session, or empty if the lease has been given up
	Revision uint64
	Taken    time.Time
}

// View is the members and leases that the bucket held at one moment.
type View struct {
	Members []Member         // sorted by session, silent ones included
	Leases  map[string]Lease // by job
}

// Alive returns the members whose last heartbeat is recent at the given server time.
func (v View) Alive(now time.Time) []Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return now.Sub(m.Beat) > LeaseTime })
}

// Find returns the member that has a session.
func Find(members []Member, session string) (Member, bool) {
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Session == session }); i >= 0 {
		return members[i], true
	}
	return Member{}, false
}

// Table reads and writes the members and leases in a join's bucket. It caches what it
// has read and asks only for newer keys, since little changes but the heartbeats.
type Table struct {
	store    *store.Store
	values   map[string]shardlog.Entry
	revision uint64    // the highest among the values
	fullRead time.Time // when all keys were last read: only a full read notices deleted keys
	last     View      // the view that was last returned, at lastRead
	lastRead time.Time
}

// fullReadPeriod is how long a table goes by what it has cached.
const fullReadPeriod = 10 * time.Second

// NewTable returns a table that has read nothing yet.
func NewTable(s *store.Store) *Table { return &Table{store: s} }

// Revision returns the highest revision that the table has read.
func (t *Table) Revision() uint64 { return t.revision }

// Refresh makes the next Read fetch all keys.
func (t *Table) Refresh() { t.fullRead = time.Time{} }

// Read returns the members and leases. A replica that is behind may answer.
func (t *Table) Read(ctx context.Context) (View, error) {
	if time.Since(t.fullRead) > fullReadPeriod {
		t.values, t.revision, t.fullRead = map[string]shardlog.Entry{}, 0, time.Now()
	}
	changed, err := t.store.Bucket.Keys(ctx, names.FleetKeys, t.revision)
	if err != nil {
		return View{}, fmt.Errorf("reading the leases: %w", err)
	}
	for key, value := range changed {
		t.values[key], t.revision = value, max(t.revision, value.Seq)
	}
	t.last, t.lastRead = decode(t.values), time.Now()
	return t.last, nil
}

// AfterLoneBeat spares a member that is alone a Read. If the member's heartbeat has the revision after its
// previous one, nothing else has been written to the bucket, and so the view is known. The heartbeat's time is
// then an estimate, but there is no other member to judge by it.
func (t *Table) AfterLoneBeat(session string, says bucket.Member, revision uint64) (_ View, known bool) {
	if time.Since(t.fullRead) > fullReadPeriod || len(t.last.Members) != 1 {
		return View{}, false
	}
	was := t.last.Members[0]
	if was.Session != session || revision != was.Revision+1 {
		return View{}, false
	}
	t.last.Members = []Member{{Session: session, Member: says, Beat: was.Beat.Add(time.Since(t.lastRead)), Revision: revision}}
	t.revision, t.lastRead = revision, time.Now()
	return t.last, true
}

func decode(values map[string]shardlog.Entry) View {
	v := View{Leases: make(map[string]Lease, len(values))}
	for key, value := range values {
		if job, isLease := strings.CutPrefix(key, names.LeaseKey("")); isLease {
			v.Leases[job] = Lease{string(value.Data), value.Seq, value.Stamp}
		} else if session, isMember := strings.CutPrefix(key, names.MemberKey("")); isMember {
			if m := (Member{Session: session, Beat: value.Stamp, Revision: value.Seq}); json.Unmarshal(value.Data, &m.Member) == nil {
				v.Members = append(v.Members, m)
			}
		}
	}
	slices.SortFunc(v.Members, func(a, b Member) int { return strings.Compare(a.Session, b.Session) })
	return v
}

// Swap gives a job's lease to a session, or frees the lease if session is empty. It fails
// if the lease has changed since it was read.
func (t *Table) Swap(ctx context.Context, job string, was Lease, session string) error {
	return t.store.Bucket.SwapKey(ctx, names.LeaseKey(job), was.Revision, []byte(session))
}

// Forget deletes a member's key, which frees all of the member's leases.
func (t *Table) Forget(ctx context.Context, session string) error {
	delete(t.values, names.MemberKey(session))
	return t.store.Bucket.ForgetKey(ctx, names.MemberKey(session))
}
