package shard

import (
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
)

// maxUnacked is the most messages that a shard leaves un-acked. Each replica of the consumer keeps rewriting
// the whole set of un-acked messages, so beyond this limit the newest messages are acked while their records
// still wait.
const maxUnacked = 10_000

// acks works out when each message is acked, naked or termed. These answers belong to
// the part that is being gathered, and are sent after that part is stored.
type acks struct {
	unacked map[uint64]message // by sequence, except for the message being played
	current message
	fresh   []uint64 // messages left un-acked since the last part was sealed
	answers []answer
}

// message is a log message that has records which are not yet in a row, dropped or dead-lettered.
type message struct {
	seq     uint64
	reply   string // empty until it has been delivered to this owner
	waiting int
	// dead says that one of the message's records became a dead letter, and other that one of its records
	// ended in any other way. A message is termed if it gave dead letters and nothing else.
	dead, other bool
	nakedIn     uint64 // the last commit that naked it
}

type answer struct {
	reply   string
	verdict natsx.Verdict
}

// track rebuilds the set of un-acked messages from the records that wait in a restored operator.
func (a *acks) track(op operator.Operator) {
	a.unacked = map[uint64]message{}
	for held := range op.Unsettled() {
		m, known := a.unacked[held.Seq]
		if !shardlog.IsPassed(held.Position) && (known || len(a.unacked) < maxUnacked) {
			m.seq, m.waiting = held.Seq, m.waiting+1
			a.unacked[held.Seq] = m
		}
	}
}

// retrack is track for an operator that has left some records to the shard's children. It acks
// the messages that have no waiting record any more.
func (a *acks) retrack(op operator.Operator) {
	before := a.unacked
	a.track(op)
	maps.DeleteFunc(a.unacked, func(seq uint64, _ message) bool { return before[seq].waiting == 0 }) // acked early
	for seq, m := range before {
		if kept, waits := a.unacked[seq]; waits {
			m.waiting = kept.waiting
			a.unacked[seq] = m
		} else {
			a.answer(m.reply, natsx.Ack)
		}
	}
}

// restart prepares for a reset of the consumer, and returns the sequence to
// reset it to: the oldest un-acked message from floor on, or else next. Un-acked
// messages before floor are given up, and counted as acked early.
func (a *acks) restart(floor, next uint64) (from, early uint64) {
	for seq, m := range a.unacked {
		if seq < floor {
			delete(a.unacked, seq)
			early++
			continue
		}
		m.reply = ""
		a.unacked[seq], next = m, min(next, seq)
	}
	return next, early
}

func (a *acks) open(d *natsx.Delivery) { a.current = message{seq: d.Seq, reply: d.Reply} }

// arrived notes a record of the open message.
func (a *acks) arrived() { a.current.waiting++ }

func (a *acks) close() {
	if a.current.waiting == 0 {
		a.settle(a.current)
	} else {
		a.unacked[a.current.seq] = a.current
		a.fresh = append(a.fresh, a.current.seq)
	}
	a.current = message{}
}

func (a *acks) redelivered(d *natsx.Delivery) {
	if m, known := a.unacked[d.Seq]; known {
		m.reply = d.Reply
		a.unacked[d.Seq] = m
	} else {
		a.answer(d.Reply, natsx.Ack)
	}
}

// resolve counts off the records that an outcome settles, and queues the ack or term of each message that has
// no waiting record left. dead says that the outcome is a dead letter.
func (a *acks) resolve(members []operator.Member, dead bool) {
	for _, member := range members {
		if !member.Settled || shardlog.IsPassed(member.Position) {
			continue
		}
		if member.Seq == a.current.seq {
			a.current.resolve(dead)
		} else if m, known := a.unacked[member.Seq]; known {
			if m.resolve(dead); m.waiting > 0 {
				a.unacked[m.seq] = m
				continue
			}
			delete(a.unacked, m.seq)
			a.settle(m)
		}
	}
}

func (m *message) resolve(dead bool) {
	m.waiting--
	m.dead, m.other = m.dead || dead, m.other || !dead
}

func (a *acks) settle(m message) {
	if m.dead && !m.other {
		a.answer(m.reply, natsx.Term)
	} else {
		a.answer(m.reply, natsx.Ack)
	}
}

// nak naks the members' messages, each once a commit.
func (a *acks) nak(members []operator.Member, commit uint64) {
	for _, member := range members {
		if m, known := a.unacked[member.Seq]; known && m.nakedIn != commit {
			m.nakedIn = commit
			a.unacked[m.seq] = m
			a.answer(m.reply, natsx.Nak)
		}
	}
}

// ackExcess acks the newest messages past the limit, and returns how many.
func (a *acks) ackExcess() (early uint64) {
	for _, seq := range slices.Backward(a.fresh) {
		if len(a.unacked) <= maxUnacked {
			break
		}
		if m, known := a.unacked[seq]; known {
			delete(a.unacked, seq)
			a.answer(m.reply, natsx.Ack)
			early++
		}
	}
	a.fresh = a.fresh[:0]
	return early
}

func (a *acks) answer(reply string, verdict natsx.Verdict) {
	if reply != "" { // else it is acked when it is delivered
		a.answers = append(a.answers, answer{reply, verdict})
	}
}

// due returns the most acks, naks and terms that the part being gathered would have if it were sealed now.
func (a *acks) due() int { return len(a.answers) + len(a.fresh) }

// take returns the answers since it was last called.
func (a *acks) take() []answer {
	taken := slices.Clone(a.answers)
	a.answers = a.answers[:0]
	return taken
}
