package e2e

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestCommandsKnowDebeziumsEvents(t *testing.T) {
	t.Parallel()
	const file = `{name: j, shards: 2, select: ["a:id", "a:$source.lsn", "b:name"],
  sources: {a: {FROM_A format: debezium}}, tables: {b: {FROM_B format: debezium, key: id, by: "a:id", wait: 0s}}}`
	for way, from := range map[string]*strings.Replacer{
		"fed":    strings.NewReplacer("FROM_A", "", "FROM_B", ""),
		"routed": strings.NewReplacer("FROM_A", "from: {subject: a, create: true},", "FROM_B", "from: {subject: b, create: true},"),
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, from.Replace(file))
			says := func(text string, args ...string) {
				t.Helper()
				operateAnswers(s.command("worker", args[0], args[1:]...).start().exits(0), text)
			}
			s.command("worker", "run").start()
			s.Publish("b", `{"op":"c","after":{"id":9}}`, `{"op":"t"}`,
				`{"op":"c","after":{"id":7,"name":"Ann"}}`, `{"op":"u","before":{"id":7},"after":{"id":8,"name":"Ann"}}`)
			s.Publish("a", `{"schema":{},"payload":{"op":"c","source":{"lsn":5},"after":{"id":7}}}`, `{"op":"c","after":{"id":8}}`, `{"op":"d","before":{"id":8}}`)
			testkit.Eventually(t, "a row and a letter", func() bool { return len(s.Rows()) == 1 && len(s.Dead()) == 1 })
			s.AwaitIn(3)

			says("removed the key", "explain", "--table", "b", "7")
			says("removed the key", "explain", "--table", "b", "9")
			says("filtered: the event is a delete", "explain", "8")
			says(`"rows_before":1,`, "plan", "--replay", "--json")

			s.Publish("b", `{"op":"c","after":{"id":7,"name":"Bo"}}`)
			s.Publish("a", `{"op":"u","after":{"id":7}}`)
			testkit.Eventually(t, "the table has the key", func() bool { return len(s.Rows()) == 2 })
			s.command("worker", "retry").start().exits(0)
			testkit.Eventually(t, "the retried row", func() bool { return len(s.Rows()) == 3 })
			if got, want := s.Rows()[2], `{"id":7,"$source.lsn":5,"name":"Bo"}`; got != want {
				t.Errorf("the retried row is %s, want %s", got, want)
			}
		})
	}
}
