package e2e

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

func TestFeederSendsATablesNullAsATombstone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: j, shards: 2, select: [id, name], sources: {a: }, tables: {t: {key: id, by: 'a:id'}}}")
	worker := s.command("worker", "run").start()
	table, records := writeFile(t, "t.jsonl", "null\n{\"id\":1,\"name\":\"Ann\"}\nnull\n"), writeFile(t, "a.jsonl", `{"id":1}`)
	s.command("feeder", "send", "--pack", "10", "t="+table, "a="+records).start().exits(0).says("sent 4 records")
	s.Await("all is read", func(r *status.Report) bool { return r.Tables[0].Filtered == 2 && len(s.Rows()) == 1 })
	sameLines(t, "rows", s.Rows(), []string{`{"id":1,"name":"Ann"}`})
	if dead := s.Dead(); len(dead) > 0 {
		t.Errorf("got the dead letter %+v", dead[0])
	}
	worker.terminate()
}
