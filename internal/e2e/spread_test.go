package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestCommandsKnowOfAStreamThatWasFoundLater(t *testing.T) {
	t.Parallel()
	const file = "name: j\nshards: 2\nkey: id\nselect: [id]\ntimeout: 1h\nretries: 0\nsources: {a: {from: a.x}, b: {from: b.*, where: id != 2}}"
	s := site{testkit.Serve(t, nil), t, writeFile(t, "j.yaml", file)}
	store := func(subject string, ids ...int) {
		_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: strings.ToUpper(strings.ReplaceAll(subject, ".", "")), Subjects: []string{subject}})
		testkit.Must(t, err)
		for _, id := range ids {
			_, err := s.JS.Publish(t.Context(), subject, fmt.Appendf(nil, `{"id":%d}`, id))
			testkit.Must(t, err)
		}
	}
	prints := func(p *process, phrase string) {
		t.Helper()
		if out := p.start().exits(0).stdout.String(); !strings.Contains(out, phrase) {
			t.Errorf("%v did not print %q:\n%s", p.cmd.Args, phrase, out)
		}
	}
	store("a.x", 0, 1, 2, 3)
	store("b.x", 0)
	w := s.Create(file).Work(worker.Options{})
	store("b.y", 1, 2)
	s.AwaitIn(7)

	looser := writeFile(t, "looser.yaml", strings.Replace(file, "id != 2", "id != 9", 1))
	prints(command(t, "worker", "plan", "-c", looser, "--replay", "-s", s.Server.ClientURL()), `{"id":2}`)
	listed := writeFile(t, "listed.yaml", strings.Replace(file, "from: b.*", "from: {subject: b.*, stream: [BY, BX]}", 1))
	prints(command(t, "worker", "check", "-c", listed), "in the streams BX and BY")

	dir := filepath.Join(t.TempDir(), "backup")
	prints(s.command("worker", "backup", dir), "stream BY is not in the backup: a restored join reads it from sequence")
	w.Stop()
	s.command("worker", "delete", "--yes").start().exits(0)
	store("b.y", 3)
	command(t, "worker", "restore", dir, "-s", s.Server.ClientURL()).start().exits(0)
	s.Work(worker.Options{})
	s.AwaitIn(8)
	sameLines(t, "rows", s.Rows(), []string{`{"id":0}`, `{"id":1}`, `{"id":3}`})
}
