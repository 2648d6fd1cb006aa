package join_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestReaderCarriesEveryFieldAndMethod(t *testing.T) {
	reader, err := join.NewReader(parse(t, "name: j\nkey: id\nsources: {a: {time: at}, b: {time: sent}}\nselect: [a:name, b:total]"))
	must(t, err)
	used, needed := reader.Fields(1)
	prints(t, "[id sent total] [id sent]", used, needed)
	prints(t, "[name total]", reader.Unseen())

	found := reader.Read(record(1, "a", `{"id":42,"at":"2024-03-04T09:30:00Z","name":"Ann"}`))
	prints(t, "3 2024-03-04 09:30:00 +0000 UTC [42] true", found.Shard, found.Time.UTC(), found.Key(), found.Reason == "" && found.Detail == "")
	prints(t, "[total]", reader.Unseen())

	found = reader.Read(record(2, "b", `{}`))
	prints(t, `no_key the key field "id" is missing true true`, found.Reason, found.Detail, found.Time.IsZero(), found.Key() == nil)
}

func TestAppendHeader(t *testing.T) {
	prints(t, "Z: 0\nA: 1\nB: 2\n", string(join.AppendHeader(join.Header("Z: 0\n"), map[string][]string{"B": {"2"}, "A": {"1"}})))
}
