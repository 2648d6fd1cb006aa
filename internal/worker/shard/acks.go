package shard

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/store"
)

// maxUnacked is how many messages a shard leaves un-acked. Each replica keeps
// rewriting the whole set, so past this the newest are acked early.
const maxUnacked = 10_000

// ledger works out when each message is acked, naked or termed. Its answers go
// out with the part being gathered, after that is stored.
type ledger struct {
	unacked map[uint64]message // by sequence, but for the one being played
	current message
	fresh   []uint64 // messages left un-acked since the last part was sealed
	answers []answer
}

// message is a message of the log with records that have no fate yet.
type message struct {
	seq     uint64
	reply   string // empty until it has been delivered to this owner
	waiting int
	// A message is termed if it gave dead letters and nothing else.
	dead, lived bool
	nakedIn     uint64 // the last commit that naked it
}

type answer struct {
	reply   string
	verdict store.Verdict
}

// trackWaiting starts the ledger from a restored core.
func (o *owner) trackWaiting() {
	o.unacked = map[uint64]message{}
	for held := range o.core.Held() {
		m, known := o.unacked[held.Seq]
		if !known && len(o.unacked) == maxUnacked {
			return
		}
		if !held.Settled {
			m.seq, m.waiting = held.Seq, m.waiting+1
			o.unacked[held.Seq] = m
		}
	}
}

// restart prepares for a reset of the consumer, and returns the sequence to
// reset it to: the oldest un-acked from floor on, else next.
func (o *owner) restart(floor, next uint64) uint64 {
	for seq, m := range o.unacked {
		if seq < floor {
			delete(o.unacked, seq)
			o.mark.Counts.AckedEarly++
			continue
		}
		m.reply = ""
		o.unacked[seq], next = m, min(next, seq)
	}
	return next
}

func (l *ledger) open(d *store.Delivery) { l.current = message{seq: d.Seq, reply: d.Reply} }

func (l *ledger) close() {
	if l.current.waiting == 0 {
		l.settle(l.current)
	} else {
		l.unacked[l.current.seq] = l.current
		l.fresh = append(l.fresh, l.current.seq)
	}
	l.current = message{}
}

func (l *ledger) redelivered(d *store.Delivery) {
	if m, known := l.unacked[d.Seq]; known {
		m.reply = d.Reply
		l.unacked[d.Seq] = m
	} else {
		l.answer(d.Reply, store.Ack)
	}
}

// resolve notes the members that an outcome gives a fate.
func (l *ledger) resolve(members []state.Member, dead bool) {
	for _, member := range members {
		if !member.Settled {
			continue
		}
		if member.Seq == l.current.seq {
			l.current.resolve(dead)
		} else if m, known := l.unacked[member.Seq]; known {
			if m.resolve(dead); m.waiting > 0 {
				l.unacked[m.seq] = m
				continue
			}
			delete(l.unacked, m.seq)
			l.settle(m)
		}
	}
}

func (m *message) resolve(dead bool) {
	m.waiting--
	m.dead, m.lived = m.dead || dead, m.lived || !dead
}

func (l *ledger) settle(m message) {
	if m.dead && !m.lived {
		l.answer(m.reply, store.Term)
	} else {
		l.answer(m.reply, store.Ack)
	}
}

// nak naks the members' messages, each once a commit.
func (l *ledger) nak(members []state.Member, commit uint64) {
	for _, member := range members {
		if m, known := l.unacked[member.Seq]; known && m.nakedIn != commit {
			m.nakedIn = commit
			l.unacked[m.seq] = m
			l.answer(m.reply, store.Nak)
		}
	}
}

// shed acks the newest messages past the limit, and returns how many.
func (l *ledger) shed() (early uint64) {
	for _, seq := range slices.Backward(l.fresh) {
		if len(l.unacked) <= maxUnacked {
			break
		}
		if m, known := l.unacked[seq]; known {
			delete(l.unacked, seq)
			l.answer(m.reply, store.Ack)
			early++
		}
	}
	l.fresh = l.fresh[:0]
	return early
}

func (l *ledger) answer(reply string, verdict store.Verdict) {
	if reply != "" { // else it is acked when it is delivered
		l.answers = append(l.answers, answer{reply, verdict})
	}
}
