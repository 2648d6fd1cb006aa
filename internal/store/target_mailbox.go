package store

import (
	"strconv"

	"github.com/nats-io/nats.go"
)

// mailbox gets the answers of one exchange after another. It keeps its subscription,
// which would cost the server more than a small exchange does.
type mailbox struct {
	sub       *nats.Subscription // nil while it is closed
	answers   chan *nats.Msg
	prefix    string
	exchanges int
}

// begin makes room for so many answers, and returns what the reply subjects of the next
// exchange start with. No late answer to an earlier one does.
func (m *mailbox) begin(nc *nats.Conn, room int) (inbox string, err error) {
	if !m.sub.IsValid() || cap(m.answers) < room {
		m.close()
		m.prefix, m.answers = nc.NewInbox()+".", make(chan *nats.Msg, room)
		if m.sub, err = nc.ChanSubscribe(m.prefix+"*", m.answers); err != nil {
			return "", err
		}
	}
	for range len(m.answers) {
		<-m.answers
	}
	m.exchanges++
	return m.prefix + strconv.Itoa(m.exchanges) + "-", nil
}

func (m *mailbox) close() {
	_ = m.sub.Unsubscribe() // which fails only if there is none, or the connection is closed
	m.sub = nil
}
