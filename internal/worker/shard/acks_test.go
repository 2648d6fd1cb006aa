package shard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
)

// ackScript drives acks as an owner does. Message 7 is first delivered with the reply m7.
type ackScript struct {
	acks
	t *testing.T
}

func newAckScript(t *testing.T) *ackScript {
	return &ackScript{acks{unacked: map[uint64]message{}}, t}
}

// play delivers a message of so many records, and runs decide while it is open.
func (s *ackScript) play(seq uint64, records int, decide ...func()) {
	s.open(&natsx.Delivery{Entry: shardlog.Entry{Seq: seq}, Reply: fmt.Sprint("m", seq)})
	for range records {
		s.arrived()
	}
	for _, f := range decide {
		f()
	}
	s.close()
}

func (s *ackScript) again(seq uint64) {
	s.redelivered(&natsx.Delivery{Entry: shardlog.Entry{Seq: seq}, Reply: fmt.Sprint("again", seq)})
}

func (s *ackScript) row(seqs ...uint64)  { s.resolve(settledIn(seqs...), false) }
func (s *ackScript) dead(seqs ...uint64) { s.resolve(settledIn(seqs...), true) }

func settledIn(seqs ...uint64) (members []operator.Member) {
	for _, seq := range seqs {
		members = append(members, operator.Member{Position: record.Position{Seq: seq}, Settled: true})
	}
	return members
}

// expect takes the answers so far.
func (s *ackScript) expect(want string) {
	s.t.Helper()
	var got []string
	for _, a := range s.take() {
		got = append(got, a.reply+string(a.verdict))
	}
	if strings.Join(got, " ") != want {
		s.t.Errorf("got answers %q, want %q", got, want)
	}
}

func TestAcksWaitForEveryRecord(t *testing.T) {
	s := newAckScript(t)
	s.play(1, 2)
	s.play(2, 0) // a tick
	s.expect("m2+ACK")
	s.play(3, 1, func() { s.row(1, 3) })
	s.expect("m3+ACK")
	s.resolve([]operator.Member{{Position: record.Position{Seq: 1}}}, false) // the same record in a second row
	s.expect("")
	s.play(4, 2, func() { s.row(1, 4) })
	s.expect("m1+ACK")
	s.row(4)
	s.expect("m4+ACK")
}

func TestAcksTermOnlyWhatGaveNothingButDeadLetters(t *testing.T) {
	s := newAckScript(t)
	s.play(1, 1, func() { s.dead(1) })
	s.play(2, 2, func() { s.dead(2) })
	s.play(3, 2, func() { s.dead(3) })
	s.play(4, 2, func() { s.row(4) })
	s.expect("m1+TERM")
	s.dead(2)
	s.row(3)
	s.dead(4)
	s.expect("m2+TERM m3+ACK m4+ACK")
}

func TestAcksNakOnceACommit(t *testing.T) {
	s := newAckScript(t)
	s.play(1, 2)
	s.play(2, 1)
	s.nak(settledIn(1, 1, 9), 1)
	s.nak(settledIn(1, 2), 1)
	s.expect("m1-NAK m2-NAK")
	s.again(1)
	s.nak(settledIn(1), 2)
	s.expect("again1-NAK")
	s.row(1, 1, 2)
	s.again(2)
	s.expect("again1+ACK m2+ACK again2+ACK")
}

func TestAcksAckTheNewestEarly(t *testing.T) {
	s := newAckScript(t)
	for seq := range uint64(10_000) {
		s.play(seq+1, 1)
	}
	if due, early, after := s.due(), s.ackExcess(), s.due(); due != 10_000 || early != 0 || after != 0 {
		t.Errorf("at the limit: %d due, %d shed, then %d due", due, early, after)
	}
	for seq := range uint64(4) {
		s.play(10_001+seq, 1)
	}
	s.row(1, 10_004)
	if early, due := s.ackExcess(), s.due(); early != 2 || due != 4 {
		t.Errorf("past the limit: %d shed and %d due, want 2 and 4", early, due)
	}
	s.expect("m1+ACK m10004+ACK m10003+ACK m10002+ACK")
	s.dead(10_001, 10_002)
	s.expect("m10001+TERM")
}

func TestAcksRestart(t *testing.T) {
	s := newAckScript(t)
	for _, seq := range []uint64{2, 3, 5, 6, 8} {
		s.play(seq, 1)
	}
	if from, early := s.restart(5, 10); from != 5 || early != 2 {
		t.Errorf("restarts from %d with %d acked early, want 5 and 2", from, early)
	}
	s.row(2, 5) // the old replies are void
	s.again(6)
	s.expect("")
	s.again(5)
	s.dead(6)
	s.expect("again5+ACK again6+TERM")
	if from, early := s.restart(9, 10); from != 10 || early != 1 {
		t.Errorf("with nothing in reach it restarts from %d with %d acked early, want 10 and 1", from, early)
	}
}

func TestAcksTrackTheOldestWaitingRecords(t *testing.T) {
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nmatch: all\nsources: {a: , b: }"))
	if err != nil {
		t.Fatal(err)
	}
	core, err := match.New(join, 0, func(*operator.Outcome) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	add := func(seq uint64, source string, id uint64) {
		core.Add(&record.Record{Position: record.Position{Seq: seq}, Source: source, Data: fmt.Appendf(nil, `{"id":%d}`, id)})
	}
	core.Tick(time.Unix(1, 0))
	add(1, "a", 0) // held still, but in a row
	add(1, "b", 0)
	for seq := uint64(2); seq <= 10_002; seq++ {
		add(seq, "a", seq)
		add(seq, "a", seq)
	}

	s := &ackScript{t: t}
	s.track(core)
	for _, seq := range []uint64{1, 2, 10_001, 10_002} {
		s.again(seq)
	}
	s.expect("again1+ACK again10002+ACK")
	s.row(2, 10_001)
	s.expect("")
	s.row(2, 10_001)
	s.expect("again2+ACK again10001+ACK")
}

func TestAcksTakenAreNotOverwritten(t *testing.T) {
	s := newAckScript(t)
	s.play(1, 0)
	taken := s.take()
	s.play(2, 0)
	if got := fmt.Sprint(taken); got != "[{m1 +ACK}]" {
		t.Errorf("got %s", got)
	}
}

// A row that waits for a table comes after all the records that wait for partners.
func TestTrackedMessagePastTheLimitStillWaitsForItsRow(t *testing.T) {
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nsources: {a: , b: }\ntables: {t: {key: id, by: id}}"))
	if err != nil {
		t.Fatal(err)
	}
	core, err := match.New(join, 0, func(*operator.Outcome) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	add := func(seq uint64, index uint32, source string, id uint64) {
		core.Add(&record.Record{Position: record.Position{Seq: seq, Index: index}, Source: source, Data: fmt.Appendf(nil, `{"id":%d}`, id)})
	}
	add(1, 1, "a", 0)
	for seq := uint64(1); seq <= maxUnacked+1; seq++ {
		add(seq, 0, "a", seq)
	}
	add(maxUnacked+2, 0, "b", 0)

	s := newAckScript(t)
	s.track(core)
	s.again(1)
	s.row(1)
	s.expect("")
	s.row(1)
	s.expect("again1+ACK")
}
