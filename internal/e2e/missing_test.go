package e2e

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestRunNamesAllThatIsMissing(t *testing.T) {
	t.Parallel()
	const file = `name: j
shards: 2
key: id
sources:
  a: {from: app.a}
  b: {from: {subject: app.b, stream: APP}}
  c: {from: {subject: own.c, create: true}}
tables:
  t: {bucket: T, by: 'a:id'}
output: {subject: app.rows}
`
	s := folderSite(t, testkit.Serve(t, nil), file)
	yours := []string{"source a: no stream holds the subject app.a", "source b: there is no stream APP", "there is no KV bucket T", "no stream holds app.rows"}
	s.command("worker", "run").start().exits(1).says(append(yours, "the server lacks 4 things")...)
	s.command("worker", "run", "--no-create").start().exits(1).says(append(yours, "the server lacks 5 things", "JOIN_j_IN_0, JOIN_j_IN_1", "JOIN_j_FROM_c")...)
}
