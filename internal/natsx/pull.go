package natsx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// Delivery is a message from a consumer.
type Delivery struct {
	stored.Entry
	// Reply is the subject to ack it on.
	Reply string

	count uint64 // its place among the consumer's deliveries, from 1
	last  bool   // the consumer knew of no message after it
	taken chan<- struct{}
}

// Taken must be called on receiving a delivery. After a run of large messages, no more are delivered
// until it is. That limits the bytes in the channel, whose capacity limits only their number.
func (d *Delivery) Taken() {
	if d.taken != nil {
		d.taken <- struct{}{}
	}
}

// IdlePeriod returns how often each of a number of idle consumers may repeat a request. That is period, or
// longer if needed to keep all the consumers together to 50 requests a second.
func IdlePeriod(period time.Duration, consumers int) time.Duration {
	return max(period, time.Duration(consumers)*20*time.Millisecond)
}

// A feed, which is the channel that a puller delivers to, holds this many messages,
// and about feedBytes of those that are large.
const feedMessages, feedBytes = 256, 512 << 10

// pullMessages is the most messages in one pull request. It limits the un-acked messages, whose list the
// server writes out ten times a second. A short-lived reader sends no acks, so it may ask for readerMessages,
// and is limited by bytes.
const pullMessages, readerMessages = 1000, 100_000

// puller keeps a pull consumer delivering. The official client can do that too, but it takes any
// empty message with a Status header for a notice from the server, and drops it. A stored message
// with "Status: 204" would then never arrive.
type puller struct {
	nc             *nats.Conn
	request, inbox string
	clock          *Clock
	// A request lasts for up to shortest, and for up to longest while the consumer is idle.
	shortest, longest time.Duration
	batch             int // the most messages in one request, which a server may limit
	widest            int // a budget that has room for any two messages
	feed              chan Delivery
	taken             chan struct{}
	unconfirmed       int // bytes of large messages in the feed since one was last known taken
	stopped           chan struct{}
	stop              func()

	mu      sync.Mutex
	budget  int // the most bytes that are asked for and not yet in the feed
	asked   int
	heard   bool // something has come since the watchdog last looked
	blocked bool // on a reader that is behind
	refused bool // the last that came says that the consumer is gone, or has a new leader
	// quietSince is when a request first ran out of time after the last message. It is zero until one does.
	quietSince time.Time
}

// pull delivers a consumer's messages to the puller's feed, until its stop is called. A request for messages
// stays open for up to expiry, or for longer once none has come for [IdleTime]. budget is how many bytes to
// ask for at a time, or zero for room for any two messages.
func (s Stream) pull(consumer jetstream.Consumer, expiry time.Duration, budget int) (*puller, error) {
	nc, info := s.client.js.Conn(), consumer.CachedInfo()
	batch := pullMessages
	if info.Config.AckPolicy == jetstream.AckNonePolicy {
		batch = readerMessages
	}
	p := &puller{
		nc: nc, request: s.client.APIPrefix() + "CONSUMER.MSG.NEXT." + info.Stream + "." + info.Name, inbox: nc.NewInbox(), clock: s.clock(),
		shortest: expiry, longest: IdlePeriod(IdleTime, s.client.options.Consumers),
		batch: min(cmp.Or(info.Config.MaxRequestBatch, batch), batch), widest: 2*max(1<<20, int(nc.MaxPayload())) + 64<<10,
		feed: make(chan Delivery, feedMessages), taken: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	p.budget = cmp.Or(budget, p.widest)
	sub, err := nc.Subscribe(p.inbox, p.receive)
	if err != nil {
		return nil, err
	}
	_ = sub.SetPendingLimits(-1, -1) // the budget is the limit; it fails only once closed
	var watching sync.WaitGroup
	watching.Go(p.watch)
	p.stop = func() {
		close(p.stopped)
		watching.Wait()
		_ = sub.Unsubscribe() // likewise
	}
	return p, nil
}

// isIdle reports whether no message has come for about IdleTime. The mutex must be held.
func (p *puller) isIdle() bool {
	return !p.quietSince.IsZero() && time.Since(p.quietSince) >= IdleTime-patience
}

// isRefused reports whether the server has refused the last request.
func (p *puller) isRefused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}

// watch asks afresh whenever the open requests may have been lost.
func (p *puller) watch() {
	reconnects := p.nc.StatusChanged(nats.CONNECTED)
	defer p.nc.RemoveStatusListener(reconnects)
	silence := time.NewTimer(p.shortest)
	defer silence.Stop()
	for lost := true; ; {
		p.mu.Lock()
		if lost || !p.heard && !p.blocked {
			p.refill(p.asked)
		}
		if p.heard = false; p.isIdle() {
			silence.Reset(p.longest + UntilPoll(p.longest/5))
		} else {
			silence.Reset(p.shortest + p.shortest/4)
		}
		p.mu.Unlock()
		select {
		case _, lost = <-reconnects:
			if !lost {
				reconnects = nil // the connection is closed
			}
		case <-silence.C:
			lost = false
		case <-p.stopped:
			return
		}
	}
}

func (p *puller) receive(msg *nats.Msg) {
	d, isMessage := delivery(msg, p.clock)
	if !isMessage {
		p.takeNotice(msg.Header)
		return
	}
	p.enqueue(&d)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard, p.blocked, p.refused, p.quietSince = true, false, false, time.Time{}
	p.refill(msg.Size())
}

// takeNotice handles a status message from the server, such as the end of a pull request, and asks for more
// messages.
func (p *puller) takeNotice(notice nats.Header) {
	unused, err := strconv.Atoi(notice.Get("Nats-Pending-Bytes"))
	if err != nil { // the consumer is gone or has a new leader, and no request is open
		time.Sleep(100 * time.Millisecond)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard, p.blocked, p.refused = true, false, err != nil
	switch {
	case err != nil:
		unused = p.budget
	case notice.Get("Status") == "408" && p.quietSince.IsZero(): // a request has run out of time
		p.quietSince = time.Now()
	case strings.Contains(notice.Get("Description"), "MaxBytes") && unused > p.budget/2: // the next message is larger still
		p.budget = min(2*p.budget, max(p.widest, p.budget))
	}
	p.refill(unused)
}

// enqueue puts a delivery in the feed, and waits while the feed holds too many messages or bytes.
func (p *puller) enqueue(d *Delivery) {
	if len(d.Data) > feedBytes/feedMessages {
		if p.unconfirmed += len(d.Data); p.unconfirmed > feedBytes {
			p.unconfirmed, d.taken = 0, p.taken
		}
	}
	if d.taken != nil || len(p.feed) == cap(p.feed) {
		p.mu.Lock()
		p.blocked = true
		p.mu.Unlock()
	} else {
		p.feed <- *d // nothing else sends, so there is room
		return
	}
	select {
	case p.feed <- *d:
	case <-p.stopped:
	}
	if d.taken != nil {
		select {
		case <-p.taken:
		case <-p.stopped:
		}
	}
}

// refill asks for more once half the budget is used.
func (p *puller) refill(used int) {
	if p.asked = max(p.asked-used, 0); p.asked > p.budget/2 || !p.nc.IsConnected() {
		return
	}
	batch, period := p.batch, p.shortest
	if p.isIdle() {
		// If this process freezes, its request goes on taking the messages that its successor is waiting for.
		batch, period = 1, p.longest
	}
	expires := max(UntilPoll(period), 10*time.Millisecond) // zero would mean never
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, batch, p.budget-p.asked, expires)
	if p.nc.PublishRequest(p.request, p.inbox, request) == nil {
		p.asked = p.budget
	}
}

// delivery reads a message's place from its reply subject, which is
//
//	$JS.ACK[.domain.account].stream.consumer.tries.seq.count.stamp.pending[.more]
//
// The server's own notices have no reply subject.
func delivery(msg *nats.Msg, clock *Clock) (d Delivery, isMessage bool) {
	rest := msg.Reply
	switch dots := strings.Count(rest, "."); {
	case dots != 8 && dots < 10:
		return d, false
	case dots > 10:
		rest = strings.Join(strings.Split(rest, ".")[:11], ".")
	}
	var numbers [4]uint64
	for i := len(numbers) - 1; i >= 0; i-- {
		if rest, numbers[i], isMessage = cutLastNumber(rest); !isMessage {
			return d, false
		}
	}
	return Delivery{
		Entry: stored.Entry{Seq: numbers[0], Stamp: clock.At(time.Unix(0, int64(numbers[2]))), Subject: msg.Subject, Header: msg.Header, Data: msg.Data},
		Reply: msg.Reply, count: numbers[1], last: numbers[3] == 0,
	}, true
}

// cutLastNumber takes the last token off a subject, if that token is a number.
func cutLastNumber(subject string) (rest string, number uint64, ok bool) {
	i := len(subject) - 1
	for weight := uint64(1); i >= 0 && subject[i]-'0' <= 9; i-- {
		number, weight = number+weight*uint64(subject[i]-'0'), 10*weight
	}
	if i < 0 || i == len(subject)-1 || subject[i] != '.' {
		return subject, 0, false
	}
	return subject[:i], number, true
}
