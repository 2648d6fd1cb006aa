package jointest_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestRemovalsGoInAndComeOut(t *testing.T) {
	t.Parallel()
	fleet, err := jointest.Start(t.Context(), testkit.Spec(t, `
name: copy
tables: {docs: {from: {join: docs}, key: [region, id]}}
select: [n]
output: {pack: 10}`))
	testkit.Must(t, err)
	defer func() { testkit.Must(t, fleet.Close()) }()
	fleet.AddWorker(worker.Options{})
	next := func(want string) {
		t.Helper()
		if row, err := fleet.NextRow(t.Context()); err != nil || row != want {
			t.Fatalf("got %s and %v, want %s", row, err, want)
		}
	}
	testkit.Must(t, fleet.Publish(t.Context(), "docs", `{"region":"eu, west","id":42,"n":1}`))
	next(`{"n":1}`)
	testkit.Must(t, fleet.PublishRemoval(t.Context(), "docs", "eu, west", "42"))
	next(`{"$removed":["eu, west","42"]}`)
	if err := fleet.PublishRemoval(t.Context(), "docs", "42"); err == nil {
		t.Error("a removal with too short a key was published")
	}
}
