package backup_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const (
	settings = "name: j\nkey: id\ntimeout: 1h\nretries: 0\nselect: [id]\n"
	fed      = settings + "sources: {a: {}, b: {}}\n"
	routed   = settings + "sources: {a: {from: {subject: in.a, create: true}}, b: {from: {subject: in.b, create: true}}}\n"
)

func ids(from, to int) (records []string) {
	for id := from; id < to; id++ {
		records = append(records, fmt.Sprintf(`{"id":%d}`, id))
	}
	return records
}

// take returns the directory of a new backup.
func take(t *testing.T, s *store.Store) string {
	t.Helper()
	dir := t.TempDir()
	b, err := backup.Take(t.Context(), s, dir, io.Discard)
	testkit.Must(t, err)
	testkit.Must(t, b.Close())
	return dir
}

func restore(t *testing.T, dir string, js jetstream.JetStream) (warnings []string, _ error) {
	b, err := backup.Open(t.Context(), dir)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.Restore(t.Context(), js, backup.Options{Progress: io.Discard})
}

// revive restores a backup to a new server, where no worker runs yet.
func revive(t *testing.T, dir, file string) *testkit.Fixture {
	t.Helper()
	fx := testkit.Serve(t, nil)
	warnings, err := restore(t, dir, fx.JS)
	if testkit.Must(t, err); len(warnings) > 0 {
		t.Fatal(warnings)
	}
	return fx.Create(file)
}

func sameRows(t *testing.T, got, want []string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("got %d rows, of which %d differ, but not the %d that are due", len(got), len(slices.Compact(slices.Clone(got))), len(want))
	}
}

func fails(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

func hasStreams(t *testing.T, js jetstream.JetStream, want ...string) {
	t.Helper()
	var got []string
	for name := range js.StreamNames(t.Context()).Name() {
		got = append(got, name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the server has the streams %v, want %v", got, want)
	}
}
