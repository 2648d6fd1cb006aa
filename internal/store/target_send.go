package store

import (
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

// Send publishes messages together, and waits for what becomes of each. It publishes
// none past a deadline, nor while disconnected: the client would keep that one for as
// long as the outage lasts, which may be longer than the duplicate window.
func (t *Target) Send(ctx context.Context, messages []*nats.Msg, deadline time.Time) []Receipt {
	receipts := make([]Receipt, len(messages))
	err := t.exchange(ctx, messages, deadline, receipts)
	unheard := false
	for i := range receipts {
		if r := &receipts[i]; r.Seq == 0 && r.Err == nil {
			r.Err = err
		}
		unheard = unheard || IsUnanswered(receipts[i].Err)
	}
	if unheard && t.Template.Bucket() != "" && t.store.JS.Options().APIPrefix != "" {
		t.prefixed = !t.prefixed // an account may import a bucket either way
	}
	return receipts
}

// Close frees what Send keeps from one call to the next. Send may be called again.
func (t *Target) Close() { t.mailbox.close() }

// exchange fills in the receipts that it gets, and returns why the others are missing.
func (t *Target) exchange(ctx context.Context, messages []*nats.Msg, deadline time.Time, receipts []Receipt) error {
	// There is room for plain subscribers to answer as well.
	inbox, err := t.mailbox.begin(t.store.JS.Conn(), 4*len(messages)+16)
	if err != nil {
		return err
	}
	heard, err := t.interest(ctx)
	if err != nil {
		return err
	}
	open := 0
	for i, msg := range messages {
		if receipts[i].Err = heard.check(msg.Subject); receipts[i].Err != nil {
			continue
		}
		if receipts[i].Err = t.publish(*msg, inbox+strconv.Itoa(i), deadline); receipts[i].Err == nil {
			open++
		}
	}
	silence := time.NewTimer(requestTimeout)
	defer silence.Stop()
	for open > 0 {
		select {
		case answer := <-t.mailbox.answers:
			i, err := strconv.Atoi(strings.TrimPrefix(answer.Subject, inbox))
			if err != nil || i < 0 || i >= len(receipts) || receipts[i].Seq > 0 || receipts[i].Err != nil {
				continue
			}
			if r, isAck := t.readReceipt(answer); isAck {
				receipts[i], open = r, open-1
				silence.Reset(requestTimeout)
			}
		case <-silence.C:
			return t.store.Explain(fmt.Errorf("no stream has answered in %s: %w", requestTimeout, context.DeadlineExceeded))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t *Target) publish(msg nats.Msg, reply string, deadline time.Time) error {
	if msg.Reply = reply; t.prefixed {
		msg.Subject = t.store.apiPrefix() + msg.Subject
	}
	switch {
	case !t.store.Connected():
		return nats.ErrDisconnected
	case time.Now().After(deadline):
		return errLate
	}
	err := t.store.JS.Conn().PublishMsg(&msg)
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("%w for the server's max_payload", ErrTooLarge)
	}
	return err
}

func (t *Target) readReceipt(answer *nats.Msg) (_ Receipt, isAck bool) {
	const codeMessageTooLarge, codeHeaderTooLarge = 10054, 10097
	if len(answer.Data) == 0 && answer.Header.Get("Status") == "503" {
		return Receipt{Err: fmt.Errorf("no stream holds the subject: %w", nats.ErrNoResponders)}, true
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
		return Receipt{Stream: ack.Stream, Seq: ack.Seq}, ack.Seq > 0
	case isRefusal(ack.Error, codeMessageTooLarge, codeHeaderTooLarge), ack.Error.Description == "message too large":
		return Receipt{Err: fmt.Errorf("%w for stream %s: %s", ErrTooLarge, ack.Stream, ack.Error.Description)}, true
	default:
		return Receipt{Err: fmt.Errorf("stream %s refuses it: %w", ack.Stream, t.store.Explain(ack.Error))}, true
	}
}
