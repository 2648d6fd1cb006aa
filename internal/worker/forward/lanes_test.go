package forward_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestLaneSendsItsOwnShardsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(shortWindow))
	stop, _ := r.startWith(r.lanes()[1])
	r.commit(rows(0, 6, 4)...)
	r.await("the odd keys are sent", func(s *forwarded.State) bool { return s.Sent == 3 })
	stop()
	r.holds("BILLING", row(1, "eu", 1), row(3, "eu", 3), row(1, "eu", 5))

	r.outlastWindow()
	r.start()
	r.settles(6, 0, 0)
	r.holds("BILLING", rows(0, 6, 4)...)
}

func TestLaneWithoutRowsKeepsItsPlaceInTheTarget(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	r.start()
	r.commit(row(1, "eu", 0), row(1, "eu", 1))
	r.await("the other lane need not read those rows", func(*forwarded.State) bool {
		targets := r.progress(0).Targets
		return len(targets) == 1 && targets[0].Seq == 2
	})
}

func TestLanesShareTooFewConsumers(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	info, err := r.Store.NATS.Stream(names.OutStream("j")).Info(t.Context())
	testkit.Must(t, err)
	testkit.Must(t, r.JS.DeleteStream(t.Context(), info.Config.Name))
	info.Config.MaxConsumers = 1
	r.setStream(info.Config)
	r.start()
	r.commit(rows(0, 6, 4)...)
	r.settles(6, 0, 0)
	r.holds("BILLING", rows(0, 6, 4)...)
}
