package simulation_test

import (
	"bytes"
	"fmt"
	"maps"
	"sort"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Two shards are enough for one batch to hold a stale claim and a good one.
const shards = 2

// world is JetStream in memory. It forgets nothing, so that it can be judged
// in the end. Its methods and those of its shards need mu held.
type world struct {
	t       *testing.T
	running sync.WaitGroup
	memory  int64 // of each process

	mu         sync.Mutex
	changed    chan struct{} // closed when a consumer may have more to deliver
	outSeq     uint64
	userStream []shardlog.Entry // for a join with from
	bucket     userBucket
	origins    map[string]uint64 // the last sequence of each table's load
	shards     []*shardState

	first *story // the join that this one reads, if any
	read  bool   // whether another reads this one
}

type shardState struct {
	log   []shardlog.Entry // trimmed ones too
	base  uint64           // the sequence before the log's first entry ever
	first uint64

	next      uint64 // for the consumer to deliver
	naked     []uint64
	unacked   map[uint64]bool
	snapshots map[string][]byte
	files     map[string]map[int][]byte
	listed    []string // by the mark's snapshot
	chunksPut int
	state     *bucket.ShardState
	mark      mark.Mark
	markSeq   uint64
	rows      []shardlog.Entry
	stored    []stored // its messages in the output stream

	history
}

type stored struct {
	seq   uint64
	dead  bool
	lines uint64
}

// history is what has been done to a shard, each deed with the mark of its moment.
type history struct {
	output    []string
	commits   []commitment
	settings  []change
	answers   []answer
	callbacks []callback
}

type commitment struct {
	at     mark.Position
	output int // its length by then, less what the mark knows to be torn or leaves to be counted
}

// change says which settings and rules decide about the entries after seq.
type change struct {
	seq   uint64
	join  *spec.Spec
	rules version.Number
}

type answer struct {
	at      mark.Position
	seq     uint64
	verdict natsx.Verdict
}

type callback struct {
	at      mark.Position
	timeout timeout
}

// timeout tells apart all timeouts but the retries of one group.
type timeout struct {
	first record.Position
	last  bool
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, memory: plenty, changed: make(chan struct{})}
	for range shards {
		w.shards = append(w.shards, newShardState(1))
	}
	return w
}

func newShardState(first uint64) *shardState {
	return &shardState{base: first - 1, first: first, unacked: map[uint64]bool{}, snapshots: map[string][]byte{}, files: map[string]map[int][]byte{}}
}

func (w *world) wake() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *world) append(shard int, e shardlog.Entry) uint64 {
	s := w.shards[shard]
	e.Seq, e.Stamp = s.last()+1, time.Now()
	s.log = append(s.log, e)
	w.wake()
	return e.Seq
}

// commit stores an atomic batch. The storage
// fills after room messages, which may be before the marks or among them.
func (w *world) commit(messages []*nats.Msg, claims []output.Claim, room int) (uint64, error) {
	if size := len(messages) + len(claims); size > natsx.MaxBatch {
		w.t.Errorf("a batch has %d messages", size)
	}
	for _, claim := range claims {
		if claim.Previous != w.shards[claim.Shard].markSeq {
			return 0, natsx.ErrConflict
		}
	}
	for _, msg := range messages {
		if room--; room < 0 {
			return 0, natsx.ErrFull
		}
		w.store(msg)
	}
	for _, claim := range claims {
		if room--; room < 0 {
			return 0, natsx.ErrFull
		}
		s := w.shards[claim.Shard]
		if claim.Mark.Snapshot != s.mark.Snapshot {
			s.settings = append(s.settings, change{claim.Mark.Snapshot.Seq, s.adopt(claim.Mark.Snapshot.Name), claim.Mark.Version})
		} else if s.mark.Snapshot.Name != "" && claim.Mark.Version != s.mark.Version {
			w.t.Errorf("the rules change from %d to %d without a snapshot", s.mark.Version, claim.Mark.Version)
		}
		if claim.Mark.Version < s.mark.Version {
			w.t.Errorf("the rules fall from %d to %d", s.mark.Version, claim.Mark.Version)
		}
		w.outSeq++
		s.mark, s.markSeq = *claim.Mark.Clone(), w.outSeq
		s.commits = append(s.commits, commitment{s.mark.Position, len(s.output) - int(s.countTorn(new(s.mark.Torn.At(s.markSeq))).Count())})
	}
	return w.outSeq, nil
}

func (w *world) store(msg *nats.Msg) {
	w.outSeq++
	tokens := bytes.Split([]byte(msg.Subject), []byte(".")) // join.<name>.<kind>.<shard>
	s := w.shards[tokens[3][0]-'0']
	s.stored = append(s.stored, stored{w.outSeq, string(tokens[2]) != "out", output.Lines(msg.Data)})
	if string(tokens[2]) == "out" {
		s.rows = append(s.rows, shardlog.Entry{Seq: w.outSeq, Stamp: time.Now(), Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
		w.wake()
		for row := range bytes.Lines(msg.Data) {
			s.output = append(s.output, string(bytes.TrimSpace(row)))
		}
	} else if l, err := deadletter.Decode(msg.Data); err != nil {
		w.t.Error(err)
	} else {
		s.output = append(s.output, deadLetter(l.Reason, record.Position{Seq: l.Seq, Index: l.Index}))
	}
}

func deadLetter(reason record.Reason, of record.Position) string {
	return fmt.Sprintf("%s letter of %d.%d", reason, of.Seq, of.Index)
}

func (s *shardState) countTorn(torn *mark.Torn) *mark.Torn {
	from := min(torn.Rows.After, torn.Letters.After)
	for _, m := range s.stored[sort.Search(len(s.stored), func(i int) bool { return s.stored[i].seq > from }):] {
		surplus := &torn.Rows
		if m.dead {
			surplus = &torn.Letters
		}
		if m.seq > surplus.After {
			*surplus = mark.Surplus{Count: surplus.Count + m.lines, After: m.seq}
		}
	}
	return torn
}

func (s *shardState) last() uint64 { return s.base + uint64(len(s.log)) }

func (s *shardState) from(seq uint64) []shardlog.Entry {
	return s.log[min(max(seq, s.first)-1, s.last())-s.base:]
}

func (s *shardState) trim(before uint64) {
	s.first = max(s.first, min(before, s.last()+1))
	maps.DeleteFunc(s.unacked, func(seq uint64, _ bool) bool { return seq < s.first })
}

func (s *shardState) reset(from uint64) {
	s.next, s.naked = from, nil
	clear(s.unacked)
}

// pull takes the consumer's next delivery. Naked messages come first.
func (s *shardState) pull() (shardlog.Entry, bool) {
	for len(s.naked) > 0 {
		seq := s.naked[0]
		if s.naked = s.naked[1:]; s.unacked[seq] {
			return s.log[seq-1-s.base], true
		}
	}
	unread := s.from(s.next)
	if len(unread) == 0 {
		return shardlog.Entry{}, false
	}
	e := unread[0]
	s.next, s.unacked[e.Seq] = e.Seq+1, true
	return e, true
}

// settled reports whether the whole log is committed and acked, with nothing waiting.
func (s *shardState) settled() bool {
	return s.mark.Seq == s.last() && s.mark.Held == 0 && len(s.unacked) == 0
}
