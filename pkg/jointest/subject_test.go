package jointest_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestOutputSubjectGetsAStream(t *testing.T) {
	t.Parallel()
	fleet, err := jointest.Start(t.Context(), testkit.Spec(t, "{name: j, key: id, shards: 1, sources: {a: {}, b: {}}, output: {subject: rows}}"))
	testkit.Must(t, err)
	defer fleet.Close()
	rows, err := fleet.JetStream.Conn().SubscribeSync("rows")
	testkit.Must(t, err)
	fleet.AddWorker(worker.Options{})
	testkit.Must(t, fleet.Publish(t.Context(), "a", `{"id":1}`))
	testkit.Must(t, fleet.Publish(t.Context(), "b", `{"id":1}`))
	row, err := rows.NextMsg(testkit.Patience)
	if testkit.Must(t, err); string(row.Data) != `{"a":{"id":1},"b":{"id":1}}` {
		t.Errorf("got %s", row.Data)
	}
}
