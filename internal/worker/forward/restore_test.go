package forward_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestRestoredJoinGoesOnWithTheSameIDs(t *testing.T) {
	t.Parallel()
	const output = "subject: billing.{region}"
	r := newRig(t, output, billing(func(c *jetstream.StreamConfig) { c.MaxMsgs = 1 }))
	r.Create(joinFile + output).Work(worker.Options{})
	r.Publish("a", rows(0, 3, 3)...)
	r.Publish("b", rows(0, 3, 3)...)
	r.AwaitSettled(6)
	r.await("one row is sent", func(s *forwarded.State) bool { return s.Sent == 1 && strings.Contains(s.Blocked, "maximum messages") })
	taken, err := backup.Take(t.Context(), r.Store, filepath.Join(t.TempDir(), "backup"), io.Discard)
	testkit.Must(t, err)
	defer taken.Close()
	r.setStream(billing(nil))
	r.settles(3, 0, 0)

	restored := &rig{Fixture: testkit.Serve(t, nil), t: t}
	restored.setStream(billing(nil))
	_, err = taken.Restore(t.Context(), restored.JS, backup.Options{Progress: io.Discard})
	testkit.Must(t, err)
	restored.use(output).start()
	restored.settles(3, 0, 0)

	unsent := map[string]string{}
	for _, e := range r.stored("BILLING")[1:] {
		unsent[string(e.Data)] = e.Header[nats.MsgIdHdr][0]
	}
	sent := restored.stored("BILLING")
	if len(sent) != len(unsent) {
		t.Fatalf("it sent %d rows, and the backup had %d unsent", len(sent), len(unsent))
	}
	for _, e := range sent {
		if id := e.Header[nats.MsgIdHdr][0]; id != unsent[string(e.Data)] {
			t.Errorf("%s has the id %s, and the original sent %v", e.Data, id, unsent)
		}
	}
}
