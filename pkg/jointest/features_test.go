package jointest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// running is a fleet with one worker, whose failures end the test.
type running struct {
	*jointest.Fleet
	t    *testing.T
	ctx  context.Context
	stop func() error
}

func run(t *testing.T, spec *join.Spec) running {
	ctx := patient(t)
	fleet, err := jointest.Start(ctx, spec)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, fleet.Close()) })
	return running{fleet, t, ctx, fleet.AddWorker(worker.Options{})}
}

func (f running) publish(source string, records ...string) {
	f.t.Helper()
	testkit.Must(f.t, f.Publish(f.ctx, source, records...))
}

func (f running) advance(d time.Duration) {
	f.t.Helper()
	testkit.Must(f.t, f.Advance(f.ctx, d))
}

func (f running) wantRow(want string) {
	f.t.Helper()
	if row, err := f.NextRow(f.ctx); row != want {
		f.t.Fatalf("got %q, %v, want %s", row, err, want)
	}
}

func (f running) wantLetter(reason join.Reason) {
	f.t.Helper()
	if letter, err := f.NextDeadLetter(f.ctx); !strings.Contains(letter, `"reason":"`+string(reason)+`"`) {
		f.t.Fatalf("got %q, %v, want a letter of %s", letter, err, reason)
	}
}

// fedAndRouted runs a test with FROM in its file left out, and then as a from.
func fedAndRouted(t *testing.T, name, file string, test func(running)) {
	for way, from := range map[string]*strings.Replacer{
		"fed":    strings.NewReplacer("FROM_A,", "", "FROM_B,", ""),
		"routed": strings.NewReplacer("FROM_A", "from: a", "FROM_B", "from: b"),
	} {
		t.Run(name+" "+way, func(t *testing.T) {
			t.Parallel()
			test(run(t, testkit.Spec(t, from.Replace(file))))
		})
	}
}

func TestAdvance(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"timeout: 8h, retries: 2", "timeout: 24h, match: all", "timeout: 24h, match: collect"} {
		file := "{name: j, key: id, shards: 1, select: [id], " + mode + ", sources: {a: {FROM_A, unmatched: dead}, b: {FROM_B, unmatched: drop}}}"
		fedAndRouted(t, mode, file, func(f running) {
			f.publish("a", `{"id":1}`, `{"id":2}`)
			f.advance(24*time.Hour - time.Minute)
			f.publish("b", `{"id":1}`)
			f.advance(time.Minute)
			f.publish("b", `{"id":2}`)
			f.wantRow(`{"id":1}`)
			f.wantLetter(join.TimedOut)
		})
	}
	const optional = "{name: j, key: id, shards: 2, select: [id], timeout: 1d, retries: 0, sources: {a: {FROM_A, optional: false}, b: {FROM_B, optional: true}}}"
	fedAndRouted(t, "in a quiet log and with no worker", optional, func(f running) {
		f.publish("a", `{"id":1}`)
		f.advance(24 * time.Hour)
		f.wantRow(`{"id":1}`)
		f.publish("a", `{"id":2}`)
		testkit.Must(f.t, f.stop())
		f.advance(24 * time.Hour)
		f.AddWorker(worker.Options{})
		f.wantRow(`{"id":2}`)
	})
	fedAndRouted(t, "event time", strings.ReplaceAll(optional, "optional:", "time: t, optional:"), func(f running) {
		for range 2 {
			f.publish("a", `{"id":1,"t":"`+f.Now().Format(time.RFC3339Nano)+`"}`)
			f.advance(25 * time.Hour)
			f.wantRow(`{"id":1}`)
		}
	})
}

func TestEachWhereAndDedupe(t *testing.T) {
	t.Parallel()
	f := run(t, testkit.Spec(t, `
name: j
shards: 1
sources:
  orders:
    from: {join: upstream}
    each: items as item
    where: item.n > 0
    dedupe: {by: id, within: 1h}
tables:
  prices: {bucket: PRICES, by: item.sku}
compute:
  due: orders.item.n * prices.value
select: [due]`))
	testkit.Must(t, f.Put(f.ctx, "prices", "x", "1.5"))
	order := func(id, n string) string {
		return `{"id":` + id + `,"items":[{"sku":"x","n":0},{"sku":"x","n":` + n + `}]}`
	}
	f.publish("orders", order("1", "1"), order("1", "3"), order("2", "5"))
	f.advance(time.Hour)
	f.publish("orders", order("1", "7"))
	f.wantRow(`{"due":1.5}`)
	f.wantRow(`{"due":7.5}`)
	f.wantRow(`{"due":10.5}`)
}

func TestTableOfChanges(t *testing.T) {
	t.Parallel()
	const file = `{name: j, shards: 2, select: ["b:n"], sources: {a: {FROM_A, key: id}},
  tables: {b: {FROM_B, key: $header.Id, by: ref, delete_when: n == 0, wait: 1h, expire: 7d}}}`
	fedAndRouted(t, "", file, func(f running) {
		for _, end := range []string{`{"n":0}`, "", "expire"} {
			change := func(data string) {
				testkit.Must(f.t, f.PublishMsg(f.ctx, "b", &nats.Msg{Header: nats.Header{"Id": {"x"}}, Data: []byte(data)}))
			}
			change(`{"n":1}`)
			f.publish("a", `{"id":1,"ref":"x"}`)
			f.wantRow(`{"n":1}`)
			if end == "expire" {
				f.advance(8 * 24 * time.Hour)
			} else {
				change(end)
			}
			f.publish("a", `{"id":1,"ref":"x"}`)
			f.advance(time.Hour)
			f.wantLetter(join.NotFound)
		}
	})
}

func TestMisuseIsNamed(t *testing.T) {
	t.Parallel()
	routed := run(t, testkit.Spec(t, "{name: j, shards: 1, sources: {a: {from: a.*}}, tables: {b: {bucket: B, by: id}}}"))
	fed := run(t, testkit.Spec(t, "{name: j, shards: 1, key: id, sources: {a: {}, b: {}}}"))
	ctx := fed.ctx
	for want, err := range map[string]error{
		"use Put and Delete":      routed.Publish(ctx, "b", "{}"),
		`no source "c"`:           routed.PublishMsg(ctx, "c", &nats.Msg{Subject: "a.1"}),
		`"b.1" is not one of`:     routed.PublishMsg(ctx, "a", &nats.Msg{Subject: "b.1"}),
		`"a.*" is not one of`:     routed.PublishMsg(ctx, "a", &nats.Msg{Subject: "a.*"}),
		"leave the subject empty": fed.PublishMsg(ctx, "a", &nats.Msg{Subject: "a"}),
		`no table "a" that`:       routed.Put(ctx, "a", "k", "{}"),
		`no table "c" that`:       routed.Delete(ctx, "c", "k"),
		"advance by -1s":          fed.Advance(ctx, -time.Second),
		"advance by 1000000h":     fed.Advance(ctx, 1e6*time.Hour),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
