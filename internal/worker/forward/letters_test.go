package forward_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const deadJoin = `name: j
shards: 2
key: id
timeout: 100ms
retries: 0
sources:
  a: {from: shop.a}
  b: {from: shop.b}
compute: {double: a.n * 2}
select: [id, double]
output:
  `

// produceLetters gives five dead letters for each id: two identical records without a key, one that times out,
// its duplicate, and a row that fails.
func (r *rig) produceLetters(first, end int) {
	for id := first; id < end; id++ {
		r.produce("shop.a", `{}`, `{}`, row(id, "eu", 0), row(id, "eu", 0), fmt.Sprintf(`{"id":%d,"n":"x"}`, 1000+id))
		r.produce("shop.b", fmt.Sprintf(`{"id":%d}`, 1000+id))
	}
}

// holdsEachLetter waits until so many letters are sent, and checks that BILLING has as many under each
// subject as the output stream has for that reason and source.
func (r *rig) holdsEachLetter(count int) {
	r.t.Helper()
	r.settles(uint64(count), 0, 0)
	var got, want []string
	for _, e := range r.stored("BILLING") {
		if strings.HasPrefix(e.Subject, "billing.dead.") {
			got = append(got, e.Subject)
		}
	}
	for _, l := range r.Dead() {
		want = append(want, fmt.Sprintf("billing.dead.%s.%s", l.Reason, l.Source))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(got) != count {
		r.t.Fatalf("the target has %d letters for %d:\n%s\nwant\n%s", len(got), count, got, want)
	}
}

const toDead = "dead: billing.dead.{reason}.{source}"

func TestDeadLettersAreSentOnceThroughARestore(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(shortWindow))
	r.route = forwarding.Letters
	w := r.Create(deadJoin + toDead).Work(worker.Options{})
	r.produceLetters(0, 3)
	r.holdsEachLetter(15)
	w.Stop()
	taken := r.takeBackup(deadJoin + toDead)

	w = r.Work(worker.Options{})
	r.produceLetters(3, 6)
	r.holdsEachLetter(30)
	w.Stop()

	r.produceLetters(6, 7)
	r.restore(taken)
	r.outlastWindow()
	r.Create(deadJoin + toDead).Work(worker.Options{})
	r.holdsEachLetter(35)
	if report := r.Status(); report.Forwarder != nil || report.DeadForwarder.Sent != 35 {
		t.Errorf("got the forwarders %+v and %+v", report.Forwarder, report.DeadForwarder)
	}
}

func TestDeadLettersAreFoundAfterACrashBesideRows(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(shortWindow))
	w := r.Create(deadJoin + "subject: billing.{id}.a.b").Work(worker.Options{}) // which matches the letters too
	r.produceLetters(0, 2)
	r.Await("the letters are stored", func(*status.Report) bool { return len(r.Dead()) == 10 })
	r.produce("shop.a", row(0, "eu", 1)) // a row with the key of some letters, which proves nothing about them
	r.produce("shop.b", row(0, "eu", 1))
	r.settles(1, 0, 0)
	w.Stop()

	r.route = forwarding.Letters
	r.useFile(deadJoin+toDead).sendAndCrash("BILLING", 11)
	r.outlastWindow()
	r.start()
	r.holdsEachLetter(10)
}

func TestUnsentDeadLettersStayAndHoldUpNoRow(t *testing.T) {
	t.Parallel()
	full := jetstream.StreamConfig{Name: "DEAD", Subjects: []string{"billing.dead.>"}, MaxMsgs: 1, Discard: jetstream.DiscardNew}
	r := newShop(t, full)
	w := r.Create(deadJoin + toDead + "\n  subject: billing.rows\n  create: true\n  max_age: 1s").Work(worker.Options{})
	r.produceLetters(0, 1)
	r.produce("shop.a", row(7, "eu", 1))
	r.produce("shop.b", row(7, "eu", 1))
	r.settles(1, 0, 0)
	report := r.Await("the letters are blocked, and older than max_age", func(report *status.Report) bool {
		return report.DeadForwarder.Blocked != "" && report.DeadForwarder.Backlog == 4 && report.DeadForwarder.OldestSeconds > 1.2
	})
	if p := report.Problems; len(p) != 1 || p[0].Kind != "target_blocked" || !strings.Contains(p[0].Detail, "dead letters cannot be sent to billing.dead.{reason}.{source}") {
		t.Errorf("got the problems %+v", p)
	}
	testkit.Must(t, r.Store.Output.Trimmer().Trim(t.Context()))
	full.MaxMsgs, r.route = -1, forwarding.Letters
	r.setStream(full)
	r.settles(5, 0, 0)
	w.Stop()
	testkit.Eventually(t, "the letters are trimmed", func() bool {
		testkit.Must(t, r.Store.Output.Trimmer().Trim(t.Context()))
		return len(r.Dead()) == 0
	})
}

func TestPurgedDeadLettersAreCounted(t *testing.T) {
	t.Parallel()
	r := newShop(t, jetstream.StreamConfig{Name: "OTHER", Subjects: []string{"other"}})
	w := r.Create(deadJoin + "pack: 1").Work(worker.Options{})
	r.route = forwarding.Letters
	testkit.Must(t, r.useFile(deadJoin+toDead+"\n  create: true").prepare())
	r.produceLetters(0, 1)
	r.Await("the letters are stored", func(*status.Report) bool { return len(r.Dead()) == 5 })
	testkit.Must(t, r.Store.NATS.Stream(names.OutStream("j")).Purge(t.Context(), jetstream.WithPurgeSubject(names.DeadLetters("j"))))
	r.produceLetters(1, 2)
	r.Await("more letters are stored", func(*status.Report) bool { return len(r.Dead()) == 5 })
	w.Stop()
	r.start()
	r.await("the forwarder has counted the loss", func(*forwarded.State) bool {
		p, _, err := r.lanes()[0].Outbox.Progress(t.Context())
		return err == nil && p.Expired == 5
	})
	if r.settles(5, 0, 5); len(r.stored("JOIN_j_DEAD")) != 5 {
		t.Errorf("the stream that output.create made has %d letters", len(r.stored("JOIN_j_DEAD")))
	}
}

func TestDeadLettersMayNotComeBack(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(func(c *jetstream.StreamConfig) {
		c.RePublish = &jetstream.RePublish{Source: "billing.dead.timeout.a", Destination: "shop.a"}
	}))
	r.route = forwarding.Letters
	err := r.useFile(deadJoin + toDead).prepare()
	if err == nil || !strings.Contains(err.Error(), "would read its own dead letters") || !strings.Contains(err.Error(), "change output.dead") {
		t.Errorf("got %v", err)
	}
}
