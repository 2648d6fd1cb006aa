package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/store"
)

// The fleet's keys in the join's bucket. A lease holds its holder's session, and
// lasts as long as that member keeps writing its own key.
const (
	memberKey = "fleet.member."
	leaseKey  = "fleet.lease."
	routerKey = leaseKey + "router"
)

// Member is a worker, as it describes itself.
type Member struct {
	// Session is drawn at random at each start, so workers may share an ID.
	Session string `json:"-"`
	ID      string `json:"id"`
	// Shards are those it may own. Empty means any.
	Shards  []int `json:"shards,omitempty"`
	Leaving bool  `json:"leaving,omitempty"`

	beat     time.Time // when it last wrote, by the server's clock
	revision uint64
}

func (m Member) mayOwn(shard int) bool {
	return !m.Leaving && (len(m.Shards) == 0 || slices.Contains(m.Shards, shard))
}

type lease struct {
	holder   string
	revision uint64
}

// view is the fleet's keys at one moment.
type view struct {
	members []Member // by session
	leases  []lease  // by job
}

// jobs counts a join's shards and, after them, its router if it has one.
func jobs(join *spec.Spec) int {
	if join.Routed() {
		return join.Shards + 1
	}
	return join.Shards
}

// board is the fleet's part of the bucket.
type board struct{ *store.Store }

func (b board) subject(key string) string { return names.KVSubject(b.Spec.Name, key) }

func (b board) leaseSubject(job int) string {
	if job == b.Spec.Shards {
		return b.subject(routerKey)
	}
	return b.subject(leaseKey + strconv.Itoa(job))
}

// read may be answered by a replica that is behind.
func (b board) read(ctx context.Context) (view, error) {
	const most = 100_000
	messages, err := jetstreamext.GetBatch(ctx, b.JS, names.KVStream(b.Spec.Name), most, jetstreamext.GetBatchSubject(b.subject("fleet.>")))
	if err != nil {
		return view{}, err
	}
	latest := map[string]*jetstream.RawStreamMsg{}
	for msg, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		} else if err != nil {
			return view{}, err
		}
		latest[msg.Subject] = msg
	}
	if ctx.Err() != nil { // the answer may have been cut off
		return view{}, ctx.Err()
	}

	v := view{leases: make([]lease, jobs(b.Spec))}
	for job := range v.leases {
		if msg := latest[b.leaseSubject(job)]; msg != nil {
			v.leases[job] = lease{string(msg.Data), msg.Sequence}
		}
	}
	for subject, msg := range latest {
		session, isMember := strings.CutPrefix(subject, b.subject(memberKey))
		if m := (Member{Session: session, beat: msg.Time, revision: msg.Sequence}); isMember && json.Unmarshal(msg.Data, &m) == nil {
			v.members = append(v.members, m)
		}
	}
	slices.SortFunc(v.members, func(a, b Member) int { return strings.Compare(a.Session, b.Session) })
	return v, nil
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

func (b board) beat(ctx context.Context, m Member) (revision uint64, err error) {
	data, err := json.Marshal(m)
	if err != nil {
		return 0, err
	}
	return b.Publish(ctx, &nats.Msg{Subject: b.subject(memberKey + m.Session), Data: data})
}

// swap gives a lease to a session, or to none, if it is still as it was read.
func (b board) swap(ctx context.Context, job int, was lease, session string) error {
	msg := &nats.Msg{Subject: b.leaseSubject(job), Data: []byte(session)}
	_, err := b.Publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(was.revision))
	return err
}

func (b board) forget(ctx context.Context, session string) error {
	return b.Purge(ctx, names.KVStream(b.Spec.Name), jetstream.WithPurgeSubject(b.subject(memberKey+session)))
}

// Roster is who is working on a join.
type Roster struct {
	Time    time.Time // by the server's clock
	Members []Member
	// Owners has the ID of each shard's owner, and Router that of the router's.
	// They are empty where there is none.
	Owners []string
	Router string
}

// Look returns who is working on a join, without taking part.
func Look(ctx context.Context, s *store.Store) (Roster, error) {
	info, err := s.Info(ctx, names.KVStream(s.Spec.Name))
	if err != nil {
		return Roster{}, err
	}
	v, err := board{s}.read(ctx)
	if err != nil {
		return Roster{}, fmt.Errorf("reading the leases: %w", s.Explain(err))
	}
	roster := Roster{Time: info.TimeStamp, Members: v.alive(info.TimeStamp), Owners: make([]string, s.Spec.Shards)}
	for job, l := range v.leases {
		if holder, _ := find(roster.Members, l.holder); job < s.Spec.Shards {
			roster.Owners[job] = holder.ID
		} else {
			roster.Router = holder.ID
		}
	}
	return roster, nil
}
