package router_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// restorableChain is a first join with a backup of its first 100 rows, and a reader that has read 200.
type restorableChain struct {
	t             *testing.T
	first, reader *testkit.Fixture
	backup        string
	// The workers of each.
	making, reading testkit.Worker
}

func newRestorableChain(t *testing.T, firstFile string) *restorableChain {
	fx := serveChain(t)
	c := &restorableChain{t: t, backup: t.TempDir()}
	c.first, c.reader = beside(fx, firstFile+"shards: 2\ntimeout: 1h\n"), beside(fx, second("second", "timeout: 1h"))
	c.making, c.reading = c.first.Work(worker.Options{}), c.reader.Work(worker.Options{})
	c.pairs(0, 100)
	c.reader.AwaitIn(100)
	saved, err := backup.Take(t.Context(), c.first.Store, c.backup, io.Discard)
	testkit.Must(t, err)
	testkit.Must(t, saved.Close())
	c.pairs(100, 200)
	c.reader.AwaitIn(200)
	return c
}

func (c *restorableChain) pairs(from, to int) {
	for ; from < to; from += 25 {
		feedIDs(c.first, "a", ids(from, from+25)...)
		feedIDs(c.first, "b", ids(from, from+25)...)
	}
}

func (c *restorableChain) restoreFirst() {
	c.making.Crash()
	testkit.LoseJoin(c.t, c.first, "first")
	saved, err := backup.Open(c.t.Context(), c.backup)
	testkit.Must(c.t, err)
	_, err = saved.Restore(c.t.Context(), c.first.JS, backup.Options{})
	testkit.Must(c.t, errors.Join(err, saved.Close()))
	c.first.Work(worker.Options{})
}

// hasRead waits until the reader has each of some rows, and checks that it had no other and none twice.
func (c *restorableChain) hasRead(rows []int) {
	c.t.Helper()
	c.reader.AwaitIn(uint64(len(rows)))
	feedIDs(c.reader, "c", rows...)
	report := c.reader.AwaitSettled(uint64(2 * len(rows)))
	equal(c.t, "rows, dead letters and rows missed", fmt.Sprint(report.Rows, len(c.reader.Dead()), report.Router.Sources[0].Missed), fmt.Sprint(len(rows), 0, 0))
	mentions(c.t, fmt.Sprint(report.Problems), "stream_rewound")
}

func TestRowsThatARestoredJoinMakesAgainAreReadOnce(t *testing.T) {
	t.Parallel()
	for _, pack := range []string{"1", "7"} {
		for _, reader := range []string{"lives", "is down"} {
			t.Run("packs of "+pack+", and the reader "+reader, func(t *testing.T) {
				t.Parallel()
				c := newRestorableChain(t, routedFirst+"output: {pack: "+pack+"}\n")
				if reader == "is down" {
					c.reading.Crash()
				}
				c.restoreFirst()
				c.pairs(200, 400)
				if reader == "is down" {
					c.first.AwaitSettled(800)
					c.reader.Work(worker.Options{})
				}
				c.hasRead(ids(0, 400))
			})
		}
	}
}

// The restored join has no from, so the input after its backup is gone, and other rows take the same numbers.
func TestReaderThatCannotFindItsPlaceIsBlockedUntilItIsResumed(t *testing.T) {
	t.Parallel()
	c := newRestorableChain(t, fedFirst)
	config := router.In(c.reader.Store, slog.New(slog.DiscardHandler))
	risks, err := router.Resume(t.Context(), config)
	testkit.Must(t, err)
	equal(t, "risks of a sound chain", len(risks), 0)

	c.reading.Stop()
	c.restoreFirst()
	c.pairs(200, 400)
	c.first.AwaitSettled(600)
	c.reading = c.reader.Work(worker.Options{})
	blocked := c.reader.Await("the reader is blocked", func(r *status.Report) bool { return r.Router.Stopped != "" })
	equal(t, "health and rows read", fmt.Sprint(blocked.Health, " ", blocked.Sources[0].In), "blocked 200")
	mentions(t, blocked.Text(), "worker resume")

	risks, err = router.Resume(t.Context(), config)
	testkit.Must(t, err)
	mentions(t, fmt.Sprint(risks), "had read 100 rows that join first lost")
	mentions(t, fmt.Sprint(risks), "passes over the 0 rows")
	c.reading.Stop()
	c.reader.Work(worker.Options{})
	c.hasRead(ids(0, 400))
}
