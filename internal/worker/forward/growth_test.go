package forward_test

import (
	"errors"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

func TestForwarderFromBeforeAGrowthPassesNoRow(t *testing.T) {
	t.Parallel()
	const output = "subject: billing.rows"
	r := newRig(t, output, billing(nil))
	stale := r.lanes()[1]
	testkit.Must(t, r.prepare())
	r.commit(row(3, "eu", 0))
	testkit.Must(t, r.Store.Streams.Grow(t.Context(), names.Growth{From: 2, To: 4, First: 1000}))
	_, err := r.JS.Publish(t.Context(), names.Out("j", 3), []byte(row(7, "eu", 1)))
	testkit.Must(t, err)
	if err := forward.Run(t.Context(), nil, stale); !errors.Is(err, names.ErrGrown) {
		t.Fatalf("beside a new shard's row, the old forwarder ends with %v", err)
	}

	stop, _ := r.use(output).start()
	r.settles(2, 0, 0)
	stop()
	if err := forward.Run(t.Context(), nil, stale); !errors.Is(err, names.ErrGrown) {
		t.Errorf("with the new forwarder's progress, the old one ends with %v", err)
	}
	r.holds("BILLING", row(3, "eu", 0), row(7, "eu", 1))
}
