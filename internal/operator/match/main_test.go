package match_test

import (
	"bytes"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

// epoch is when every test's log begins.
var epoch = time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)

func parse(t rapid.TB, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return join
}

func newCore(t rapid.TB, file string, emit func(*operator.Outcome) bool) *match.Join {
	t.Helper()
	return newCoreAt(t, version.Newest, file, emit)
}

func newCoreAt(t rapid.TB, rules version.Number, file string, emit func(*operator.Outcome) bool) *match.Join {
	t.Helper()
	return newColdCore(t, rules, file, cold.None, emit)
}

func newColdCore(t rapid.TB, rules version.Number, file string, store cold.Store, emit operator.Emit) *match.Join {
	t.Helper()
	core, err := match.NewAt(rules, parse(t, file), 0, store, emit)
	if err != nil {
		t.Fatal(err)
	}
	return core
}

func snapshot(t rapid.TB, core *match.Join) []byte {
	t.Helper()
	var stored bytes.Buffer
	if err := core.Snapshot(&stored); err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}

func restore(t rapid.TB, stored []byte, emit func(*operator.Outcome) bool) *match.Join {
	t.Helper()
	core, err := match.Restore(bytes.NewReader(stored), cold.None, emit)
	if err != nil {
		t.Fatal(err)
	}
	return core
}

// restart returns the core and the cold part that a snapshot taken now restores.
func restart(t rapid.TB, core *match.Join, store cold.Store, emit operator.Emit) (*match.Join, cold.Store) {
	t.Helper()
	if store != cold.None {
		store = spilltest.Reopen(t.(spilltest.T), store)
	}
	core, err := match.Restore(bytes.NewReader(snapshot(t, core)), store, emit)
	if err != nil {
		t.Fatal(err)
	}
	return core, store
}

func reconfigure(t rapid.TB, core *match.Join, file string) *match.Join {
	t.Helper()
	err := core.Reconfigure(parse(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return core
}
