package joinfile_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func TestInputsThatShareASubject(t *testing.T) {
	t.Parallel()
	const timing, unsaid = "would depend on timing", `add "filtered: ignore"`
	for _, c := range []struct{ source, x, y, refusal string }{
		{"from: e", "from: e", "from: y", timing},
		{"from: e.>", "from: e.user", "from: y", timing},
		{"from: $KV.B.*", "bucket: B", "from: y", timing},
		{"from: {join: first}", "from: {join: first}", "from: y", timing},
		{"from: e, where: p", "from: e", "from: y", timing},
		{"from: e, where: p", "from: e, where: q", "from: y", ""},
		{"from: e, time: t", "from: e, time: t", "from: y", ""},
		{"from: e.*", "from: e.user.1", "from: e", ""},

		{"from: a", "from: e, where: p", "from: e, where: q", unsaid},
		{"from: a", "from: e.*, where: p, filtered: delete", "from: e.shop, where: q", unsaid},
		{"from: a", "from: e, where: p, filtered: delete", "from: e, where: q, filtered: ignore", ""},
		{"from: a", "from: e", "from: e", ""},
		{"from: a", "bucket: B, where: p", "bucket: B, where: q", ""},
		{"from: a", "bucket: B, where: p, filtered: ignore", "from: y", "a load of a bucket"},
		{"from: a", `from: e.*, where: 'field("$subject.2") == "x" && p', filtered: ignore`, "from: y", "move the condition on the record"},
		{"from: a", `from: e.*, where: 'field("$subject.2") == "x" && p', filtered: delete`, "from: y", ""},
		{"from: a", "from: e, filtered: drop", "from: y", "delete"},
	} {
		file := "name: j\nsources: {a: {" + c.source + "}}\ntables:\n  x: {key: k, by: a:k, " + c.x + "}\n  y: {key: k, by: a:k, " + c.y + "}"
		join, err := joinfile.Parse([]byte(file))
		if err == nil {
			err = joinfile.Check(join)
		}
		if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s\ngot %v, want %q", file, err, c.refusal)
		}
	}
}
