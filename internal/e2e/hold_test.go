package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestCommandsKnowOfHold(t *testing.T) {
	t.Parallel()
	const file = `{name: j, key: id, shards: 1, timeout: 300ms, retries: 0,
  sources: {a: {from: {subject: a, create: true}, hold: v}, b: {from: {subject: b, create: true}}}}`
	const order, row = `{"id":1,"secret":"s","v":2}`, `{"a":{"id":1,"v":2},"b":{"id":1}}`
	s := newSite(t, file)
	once := command(t, "worker", "once", "-c", s.file, "a="+writeFile(t, "a.jsonl", order), "b="+writeFile(t, "b.jsonl", `{"id":1}`))
	if rows := once.start().exits(0).lines(); !slices.Equal(rows, []string{row}) {
		t.Errorf("once gave %s", rows)
	}
	operateAnswers(command(t, "worker", "check", "-c", s.file).start().exits(0), "hold: only v,")

	s.Publish("a", order)
	first := s.Work(worker.Options{})
	s.AwaitSettled(1)
	first.Stop()
	s.Create(strings.Replace(file, "300ms", "1h", 1)).Work(worker.Options{})
	s.Publish("b", `{"id":1}`)
	s.AwaitIn(2)
	s.command("worker", "retry").start().exits(0)
	s.Await("the letter has joined", func(r *status.Report) bool { return r.Rows == 1 })
	story := s.command("worker", "explain", "1").start().exits(0).stdout.String()
	if rows := s.Rows(); !slices.Equal(rows, []string{row}) || strings.Contains(story, "secret") || strings.Contains(story, "filtered") {
		t.Errorf("got the rows %s, and the story\n%s", rows, story)
	}
}
