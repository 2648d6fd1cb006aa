package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAnyServerRunsWithinAHostedAccount(t *testing.T) {
	t.Parallel()
	const hosted = `jetstream {store_dir: $STORE, limits {duplicate_window: 30s, max_ack_pending: 2}}
no_auth_user: u
accounts {A {users: [{user: u, password: p}], jetstream: {
  max_bytes_required: true, max_streams: 5, max_consumers: 1, max_ack_pending: 2, max_mem: 0, max_file: 50M, disk_max_stream_bytes: 10M}}}`
	for _, flag := range []string{"--no-create=false", "--no-create"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			node, file := testkit.Start(t, hosted), writeFile(t, "people.yaml", people.JoinFile+"shards: 2\nmax_bytes: 10MB")
			start := func(program string, args ...string) *process {
				return command(t, program, append(args, "-c", file, "-s", node.Address)...).start()
			}
			js := node.Connect(t, "")
			printed := make([]jetstream.StreamConfig, 5)
			for i, line := range command(t, "worker", "check", "-c", file, "--streams").start().exits(0).lines() {
				if testkit.Must(t, json.Unmarshal([]byte(line), &printed[i])); flag == "--no-create" {
					_, err := js.CreateStream(t.Context(), printed[i])
					testkit.Must(t, err)
				}
			}

			// All ten wait at once, which is past max_ack_pending, and come back from snapshots.
			start("feeder", "demo", "--drop", "1", flag).exits(0).says("duplicate window", "30s")
			first := start("worker", "run", flag)
			testkit.Eventually(t, "all wait", func() bool {
				return strings.Contains(start("worker", "status", "--json").exits(0).stdout.String(), `"waiting":10`)
			})
			first.terminate()
			first.says("duplicate window", "30s", "object store's limit")
			second, tail := start("worker", "run", flag), start("worker", "tail", "--follow")
			start("feeder", "demo", flag).exits(0)
			testkit.Eventually(t, "the rows are printed", func() bool { return len(tail.lines()) == 10 })
			second.terminate()
			sameLines(t, "rows", tail.lines(), peopleRows(10))

			for _, want := range printed {
				stream, err := js.Stream(t.Context(), want.Name)
				testkit.Must(t, err)
				if got := stream.CachedInfo().Config.MaxBytes; got != want.MaxBytes {
					t.Errorf("stream %s has a limit of %d, and check prints %d", want.Name, got, want.MaxBytes)
				}
			}
		})
	}
}

func TestFailedCreationIsUndoneWithTheDocumentedPermissions(t *testing.T) {
	t.Parallel()
	node := testkit.Start(t, "jetstream {store_dir: $STORE, max_file_store: 25M}\n"+leastUsers(t, strings.NewReplacer(), "To undo a failed creation"))
	file := writeFile(t, "people.yaml", people.JoinFile+"shards: 2\nmax_bytes: 10MB")
	command(t, "worker", "run", "-c", file, "-s", node.Address, "--user", "worker", "--password", secret).start().exits(1).says("max_file_store", "needs 30 MB")
	command(t, "worker", "delete", "-c", file, "-s", node.Address).start().exits(0).says("nothing to delete")
}
