package worker_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// The sample has two joins, since only one with from has a router. Each has
// records waiting in a snapshot, decisions to replay after it, and partners
// unread in its log, so the result does not depend on today's date.
var sampleJoins = []string{
	"name: direct\nretries: 0\nsources: {a: {}, b: {}}" + sampleSettings,
	"name: routed\nmatch: all\nsources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}" + sampleSettings,
}

const sampleSettings = "\nkey: id\nshards: 1\nselect: [id]\ntimeout: 3650d\nkeep: 3650d\noutput: {max_age: 3650d}"

// The zip is a server's whole store, as the first release left it. Never change it.
func TestStoreWithTwoJoinsOpensWhole(t *testing.T) {
	t.Parallel()
	fx := serveArchive(t, "testdata/store-1.zip")
	for _, file := range sampleJoins {
		w := fx.Create(file).Work(worker.Options{})
		report := fx.AwaitSettled(9)
		w.Stop()
		equal(t, "rows, no_key, and records in",
			fmt.Sprint(report.Rows, report.Sources[0].Dead[join.NoKey], report.Sources[0].In, report.Sources[1].In), "4 1 5 4")
		if rows := fx.Rows(); len(rows) < 3 {
			t.Errorf("got the rows %v", rows)
		} else {
			sameRows(t, rows[len(rows)-3:], ids(1, 4))
		}
	}
}
