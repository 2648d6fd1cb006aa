package natsx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrTooLarge says that a stream or the server takes no message of that size.
	ErrTooLarge = errors.New("it is too large")
	// errLate is transient: nothing was sent.
	errLate = fmt.Errorf("it was not sent in time: %w", nats.ErrTimeout)
)

// Receipt is what became of a message. After a transient error it may be stored or not.
type Receipt struct {
	Stream string
	Seq    uint64
	Err    error
}

// Sender publishes messages to whichever streams hold their subjects, many at a time.
// It is for one goroutine.
type Sender struct {
	client   *Client
	toBucket bool
	// prefixed says that a bucket's subjects go under the API's prefix: see [Client.PublishToBucket].
	prefixed bool
	replies  replyInbox
	// plainAck is an earlier ack up to its sequence, and stream the stream that sent it.
	plainAck []byte
	stream   string
}

// Sender returns a new sender. toBucket says that its subjects are keys of a KV bucket.
func (c *Client) Sender(toBucket bool) *Sender {
	return &Sender{client: c, toBucket: toBucket, prefixed: toBucket && c.js.Options().Domain != ""}
}

// Send publishes messages together, and returns a receipt for each. A message whose subject fails
// check is not published. Nor is any after the deadline, or while the connection is down: the
// official client would hold such a message for as long as the outage lasts, which may be longer
// than the stream's duplicate window.
func (s *Sender) Send(ctx context.Context, messages []*nats.Msg, deadline time.Time, check func(subject string) error) []Receipt {
	receipts := make([]Receipt, len(messages))
	err := s.exchange(ctx, messages, deadline, check, receipts)
	unheard := false
	for i := range receipts {
		if r := &receipts[i]; r.Seq == 0 && r.Err == nil {
			r.Err = err
		}
		unheard = unheard || IsUnanswered(receipts[i].Err)
	}
	if unheard && s.toBucket && s.client.js.Options().APIPrefix != "" {
		s.prefixed = !s.prefixed // an account may import a bucket either way
	}
	return receipts
}

// Close frees what Send keeps from one call to the next. Send may be called again.
func (s *Sender) Close() { s.replies.close() }

// exchange fills in the receipts that it gets, and returns why the others are missing.
func (s *Sender) exchange(ctx context.Context, messages []*nats.Msg, deadline time.Time, check func(string) error, receipts []Receipt) error {
	// There is room for plain subscribers to answer as well.
	inbox, err := s.replies.begin(s.client.js.Conn(), 4*len(messages)+16)
	if err != nil {
		return err
	}
	open := 0
	for i, msg := range messages {
		if receipts[i].Err = check(msg.Subject); receipts[i].Err != nil {
			continue
		}
		if receipts[i].Err = s.publish(*msg, inbox+strconv.Itoa(i), deadline); receipts[i].Err == nil {
			open++
		}
	}
	silence := time.NewTimer(RequestTimeout)
	defer silence.Stop()
	for open > 0 {
		select {
		case answer := <-s.replies.answers:
			i, err := strconv.Atoi(strings.TrimPrefix(answer.Subject, inbox))
			if err != nil || i < 0 || i >= len(receipts) || receipts[i].Seq > 0 || receipts[i].Err != nil {
				continue
			}
			if r, isAck := s.readReceipt(answer); isAck {
				receipts[i], open = r, open-1
				silence.Reset(RequestTimeout)
			}
		case <-silence.C:
			return s.client.Explain(fmt.Errorf("no stream has answered in %s: %w", RequestTimeout, context.DeadlineExceeded))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Sender) publish(msg nats.Msg, reply string, deadline time.Time) error {
	if msg.Reply = reply; s.prefixed {
		msg.Subject = s.client.APIPrefix() + msg.Subject
	}
	switch {
	case !s.client.Connected():
		return nats.ErrDisconnected
	case time.Now().After(deadline):
		return errLate
	}
	err := s.client.js.Conn().PublishMsg(&msg)
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("%w for the server's max_payload", ErrTooLarge)
	}
	return err
}

func (s *Sender) readReceipt(answer *nats.Msg) (_ Receipt, isAck bool) {
	if len(answer.Data) == 0 && answer.Header.Get("Status") == "503" {
		return Receipt{Err: fmt.Errorf("no stream holds the subject: %w", nats.ErrNoResponders)}, true
	}
	if seq := s.readPlainAck(answer.Data); seq > 0 {
		return Receipt{Stream: s.stream, Seq: seq}, true
	}
	var ack struct {
		Error  *jetstream.APIError `json:"error"`
		Stream string              `json:"stream"`
		Seq    uint64              `json:"seq"`
	}
	switch err := json.Unmarshal(answer.Data, &ack); {
	case err != nil || ack.Stream == "":
		return Receipt{}, false
	case ack.Error == nil:
		if start, found := bytes.CutSuffix(answer.Data, fmt.Appendf(nil, `"seq":%d}`, ack.Seq)); found {
			s.plainAck, s.stream = answer.Data[:len(start)+len(`"seq":`)], ack.Stream
		}
		return Receipt{Stream: ack.Stream, Seq: ack.Seq}, ack.Seq > 0
	case IsRefusal(ack.Error, codeMessageTooLarge, codeHeaderTooLarge), ack.Error.Description == "message too large":
		return Receipt{Err: fmt.Errorf("%w for stream %s: %s", ErrTooLarge, ack.Stream, ack.Error.Description)}, true
	default:
		return Receipt{Err: fmt.Errorf("stream %s refuses it: %w", ack.Stream, s.client.Explain(ack.Error))}, true
	}
}

// readPlainAck returns the sequence in an ack that differs from an earlier ack in nothing else, or zero.
// That is much cheaper than decoding JSON.
func (s *Sender) readPlainAck(ack []byte) uint64 {
	rest, same := bytes.CutPrefix(ack, s.plainAck)
	digits, ends := bytes.CutSuffix(rest, []byte("}"))
	if seq, err := strconv.ParseUint(string(digits), 10, 64); err == nil && same && ends && s.plainAck != nil {
		return seq
	}
	return 0
}

// replyInbox receives the answers to one call of [Sender.Send] after another. It keeps its
// subscription between calls, because subscribing costs the server more than a few messages do.
type replyInbox struct {
	sub       *nats.Subscription // nil while it is closed
	answers   chan *nats.Msg
	prefix    string
	exchanges int
}

// begin prepares for an exchange that may get up to room answers. It returns a prefix for the exchange's reply
// subjects. The prefix is new each time, so a late answer to an earlier exchange cannot be mistaken for a
// current answer.
func (r *replyInbox) begin(nc *nats.Conn, room int) (inbox string, err error) {
	if !r.sub.IsValid() || cap(r.answers) < room {
		r.close()
		r.prefix, r.answers = nc.NewInbox()+".", make(chan *nats.Msg, room)
		if r.sub, err = nc.ChanSubscribe(r.prefix+"*", r.answers); err != nil {
			return "", err
		}
	}
	for range len(r.answers) {
		<-r.answers
	}
	r.exchanges++
	return r.prefix + strconv.Itoa(r.exchanges) + "-", nil
}

func (r *replyInbox) close() {
	_ = r.sub.Unsubscribe() // which fails only if there is none, or the connection is closed
	r.sub = nil
}
