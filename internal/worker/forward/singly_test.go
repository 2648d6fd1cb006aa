package forward_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	rowformat "github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// packedSingly puts each shard's rows in one pack that is forwarded singly.
func packedSingly(messages []*nats.Msg) (packs []*nats.Msg) {
	for shard := range 2 {
		pack := &nats.Msg{Subject: names.Out("j", shard), Header: nats.Header{shardlog.ContentType: {shardlog.Packed}, rowformat.SinglyHeader: {"true"}}}
		var keys rowformat.Notes
		for _, msg := range messages {
			if msg.Subject == pack.Subject {
				pack.Data = append(append(pack.Data, msg.Data...), '\n')
				keys.Add([]byte(msg.Header.Get(names.KeyHeader)))
			}
		}
		if keys.Take(pack.Header, rowformat.KeysHeader); pack.Data != nil {
			packs = append(packs, pack)
		}
	}
	return packs
}

// watched notes how many messages each call of Send has.
type watched struct {
	forward.Target
	sizes chan int
}

func (w watched) Send(ctx context.Context, messages []*nats.Msg, deadline time.Time) []natsx.Receipt {
	w.sizes <- len(messages)
	return w.Target.Send(ctx, messages, deadline)
}

func TestKeysOfAPackAreSentTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	r.singly = true
	want := []string{row(0, "eu", 0), row(2, "eu", 1), row(0, "eu", 2), row(4, "eu", 3)}
	r.commit(want...)
	config := r.use("subject: billing.rows\npack: 5").lanes()[0] // the pack is as it was made, whatever the file says now
	target := watched{config.Target, make(chan int, 10)}
	config.Target = target
	r.startWith(config)
	r.settles(4, 0, 0)
	r.holds("BILLING", want...)
	if first, second := <-target.sizes, <-target.sizes; first != 3 || second != 1 {
		t.Errorf("it sent %d rows and then %d, want 3 and 1", first, second)
	}
}

func TestBlockedPackIsTriedOneRowAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(func(c *jetstream.StreamConfig) { c.MaxMsgs = 30 }))
	r.singly = true
	testkit.Must(t, r.prepare())
	var want []string
	for n := range 100 {
		want = append(want, row(2*n, "eu", n))
	}
	r.commit(want...)
	stop, _ := r.start()
	if s := r.awaitBlocked("maximum messages"); s.Sent != 30 || s.Backlog != 70 || s.Expired != 0 {
		t.Errorf("got %+v", s)
	}
	stop()
	if p := r.progress(0); len(p.Ahead) != 1 || p.Ahead[0].Rows != 30 {
		t.Errorf("the sent rows are not one run: %+v", p)
	}

	r.setStream(billing(nil))
	config := r.lanes()[0]
	target := watched{config.Target, make(chan int, 100)}
	config.Target = target
	r.startWith(config)
	r.settles(100, 0, 0)
	r.holds("BILLING", want...)
	if first, second := <-target.sizes, <-target.sizes; first != 1 || second != 2 {
		t.Errorf("it sent %d rows and then %d, want 1 and 2", first, second)
	}
}

// TestPackingChangesNothingDownstream runs one join with the default and with pack: 1, and has a second join read each.
func TestPackingChangesNothingDownstream(t *testing.T) {
	t.Parallel()
	const records = 300
	run := func(pack string) (stored int, forwarded, chained map[string]string) {
		fx := testkit.Serve(t, nil).Create("name: j\nshards: 2\nkey: id\nselect: [id, n]\nsources: {a: {from: {subject: in, create: true}}}\n" +
			"output: {subject: rows, create: true" + pack + "}")
		for n := range records {
			msg := &nats.Msg{Subject: "in", Data: fmt.Appendf(nil, `{"id":"k; %d","n":%d}`, n%7, n), Header: nats.Header{}}
			if trace := map[int]string{1: fmt.Sprint("00-", n), 2: "odd;one"}[n%50]; trace != "" {
				msg.Header.Set("traceparent", trace)
			}
			_, err := fx.JS.PublishMsg(t.Context(), msg)
			testkit.Must(t, err)
		}
		fx.Work(worker.Options{})
		r := &rig{Fixture: fx, t: t}
		forwarded, stored = r.headersOfRows("JOIN_j_TO", records), len(fx.Output(names.Rows("j")))
		second := fx.Create("name: second\nshards: 1\nselect: [n, $header.Join-Key as key]\nsources: {j: {from: {join: j}}}\noutput: {subject: more, create: true}")
		second.Work(worker.Options{})
		return stored, forwarded, r.headersOfRows("JOIN_second_TO", records)
	}
	plain, wantForwarded, wantChained := run(", pack: 1")
	packs, forwarded, chained := run("")
	if plain != records || packs > records/4 {
		t.Errorf("the rows are stored in %d messages, and with pack: 1 in %d", packs, plain)
	}
	if got := forwarded[`{"id":"k; 1","n":1}`]; got != "[Join-Key Join-Label Nats-Msg-Id traceparent] [k%3B%201] [00-1]" {
		t.Errorf("a row has the headers %s", got)
	}
	if !maps.Equal(forwarded, wantForwarded) || !maps.Equal(chained, wantChained) {
		t.Errorf("got\n%v\n%v\nwant\n%v\n%v", forwarded, chained, wantForwarded, wantChained)
	}
}

// headersOfRows waits until a stream has a number of rows, and returns each row's header names, key and traceparent.
func (r *rig) headersOfRows(stream string, rows int) map[string]string {
	testkit.Eventually(r.t, stream+" has the rows", func() bool {
		info, err := r.Store.NATS.Stream(stream).Info(r.t.Context())
		return err == nil && info.State.Msgs == uint64(rows)
	})
	headers := map[string]string{}
	for _, e := range r.stored(stream) {
		headers[string(e.Data)] = fmt.Sprint(slices.Sorted(maps.Keys(e.Header)), e.Header[names.KeyHeader], e.Header["traceparent"])
	}
	return headers
}
