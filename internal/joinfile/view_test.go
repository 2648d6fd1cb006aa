package joinfile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestAViewsDefaults(t *testing.T) {
	t.Parallel()
	join, err := Parse([]byte("name: v\ntables:\n  o: {key: id, from: o}\n  l: {key: id, many: o, from: l}\n  c: {bucket: C, by: o:c}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if join.Settle != 100*time.Millisecond || !slices.Equal(join.Tables[1].By, []string{"o:id"}) || !join.Routed() {
		t.Errorf("got %+v", join)
	}
	if !spec.Divided(join, &join.Tables[0]) || !spec.Divided(join, &join.Tables[1]) || spec.Divided(join, &join.Tables[2]) {
		t.Error("only the tables that go by the view's key are divided")
	}
	if err := CheckLive(join); err != nil {
		t.Errorf("the parsed Spec is refused: %v", err)
	}
}

func TestMistakesInViewsAndMany(t *testing.T) {
	t.Parallel()
	const first = "tables:\n  o: {key: id}\n"
	const lines = first + "  l: {key: id, many: o}\n"
	const nested = lines + "  p: {key: id, by: l:p}\n"
	for file, want := range map[string]string{
		"tables: {o: {key: id, by: x}}":                                            "nothing looks o up",
		"tables: {o: {key: id, many: x}}":                                          "o cannot have many",
		"tables: {o: {key: id, optional: true}}":                                   "o cannot be optional",
		"tables: {o: {}}":                                                          "needs its own fields for the key",
		"sources: {a: {}}\nsettle: 1s":                                             "settle applies only to a view",
		first + "key: id":                                                          "a view's key is that of its first table",
		first + "match: all":                                                       "match applies only to sources",
		first + "  c: {key: id}":                                                   `such as "by: o:id"`,
		first + "  c: {key: id, by: o:c, wait: 1s}":                                "wait does not apply in a view",
		first + "  c: {key: id, by: o:c, unmatched: drop}":                         "unmatched does not apply in a view",
		first + "  c: {key: id, by: o:c, time: at}":                                "time does not apply in a view",
		first + "  c: {bucket: C, by: o:c}":                                        "only one of o and c is read from NATS",
		first + "  l: {key: id, many: true}":                                       "many names the field",
		first + "  l: {key: id, many: [a, b]}":                                     "many is [a b] but the view's key is [id]",
		first + "  l: {key: id, many: [a, b], by: o:a}":                            "many of l is [a b] but by is [o:a]",
		"sources: {a: {}}\ntables: {l: {key: id, many: a}}":                        "needs the fields to look it up by",
		"sources: {a: {}}\ntables: {l: {key: i, many: a, by: i, unmatched: drop}}": `add "where: len(l) > 0"`,
		lines + "select: ['l:* as *']":                                             "a row has many records of l",
		lines + "where: l.n > 1":                                                   "map(l, .n)",
		lines + "  m: {key: id, many: o}\n  p: {key: [a, b], by: [l:a, m:b]}":      "for each element of both l and m",
		nested + "select: [p:name]":                                                "map(l, .p)",
		nested + "select: [l:p.name]":                                              "map(l, .p)",
		nested + "where: p.price > 1":                                              "map(l, .p)",
	} {
		if _, err := Parse([]byte("name: v\n" + file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", file, err, want)
		}
	}
}
