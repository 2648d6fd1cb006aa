package joinfile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	// toSource is five lines, after which the settings of source orders follow.
	toSource = "name: x\nkey: id\nsources:\n  clicks:\n  orders:\n"
	// toTable is five lines, after which the settings of table users follow.
	toTable = "name: x\nsources:\n  orders:\ntables:\n  users:\n"
	keyed   = "    key: id\n    by: user\n"
)

func TestMistakesInExpressionsAndTables(t *testing.T) {
	for _, c := range []struct{ file, at, says string }{
		{toSource + "    where: status = \"test\"\n", "6:19", "=="},
		{toSource + "    where: 'é == 1 AND b'\n", "6:20", "and"},
		{toSource + "    where: \"s == \\\"a\\\" AND b\"\n", "6:24", "and"},
		{toSource + "    where: >-\n      a > 1 and\n      b is null\n", "8:9", "== nil"},
		{toSource + "    where: a > 1 and\n      lowr(b) == \"x\"\n", "7:7", `"lower"`},
		{strings.ReplaceAll(toSource+"    where: a = 1\n", "\n", "\r\n"), "6:14", "=="},
		{toSource + "where: order.total > 0\n", "6:8", `did you mean "orders"`},
		{toSource + "where: total > 0\n", "6:8", "as in clicks.total"},
		{toSource + "compute:\n  a: b + 1\n  b: orders.n\n", "7:6", "only those above it"},
		{toSource + "compute:\n  orders: 1\n", "7:11", "the name of a source"},
		{toSource + "match: collect\nwhere: orders == nil\n", "7:15", "len(orders)"},
		{toSource + "    where: " + strings.Repeat("(", 5000) + "a" + strings.Repeat(")", 5000) + "\n", "6:12", "the most is 8192"},

		{toSource + "    where: !paid\n", "6:12", "write not paid"},
		{toSource + "    where: ! paid\n", "6:12", "write not paid"},
		{toSource + "    where: !(a or b)\n", "6:12", "write not (a or b)"},
		{toSource + "    compute:\n      currency: \"USD\"\n", "7:17", `write '"USD"'`},
		{toSource + "    compute:\n      state: 'not paid'\n", "7:14", `write '"not paid"'`},
		{toSource + "    compute:\n      day: \"2024-03-04\"\n", "7:12", `write '"2024-03-04"'`},
		{toSource + "match: collect\ncompute: {rev: sum(orders, .revenue)}\n", "7:16", "cut short at the comma"},
		{toSource + "    where: tag == \"a #b\"\n", "6:12", `cut short at " #"`},
		{toSource + "    compute:\n      n: sum(items, # * 2)\n", "7:10", `cut short at " #"`},
		{toSource + "    compute:\n      n: a ? 1 : 2\n", "7:10", `cuts the expression of n at ": "`},
		{toSource + "    compute:\n      n: \"#\" + id\n", "7:10", `takes the " that starts`},
		{toSource + "    compute:\n      n: [a, b]\n", "7:10", "starts with a bracket"},
		{toSource + "    where:\n      - a > 1\n      - b > 1\n", "7:7", "join conditions with and"},
		{toSource + "  other: {where: a in [1, 2]}\n", "6:", "a line of its own"},
		{toSource + "output: {subject: rows.{id}}\n", "6:", "a line of its own"},
		{toSource + "where: page-views.url != nil\n", "6:", "field("},
		{toSource + "    where: not x in [1, 2]\n", "6:12", "not in"},
		{toSource + "    where:\n", "6", "needs an expression"},

		{toSource + "    each: items\n", "6", "items as item"},
		{toSource + "    each: items as item at item\n", "6", "give the index a name of its own"},
		{toSource + "    each:\n    - a as b\n    - b.c as a\n", "8", "gives the name a, which an earlier entry uses"},
		{toSource + "    dedupe: {within: 5m}\n", "6", "by: event_id"},
		{toTable + "    key: id\n", "5", "by: orders:id"},
		{toTable + "    by: user\n", "5", "key: id"},
		{toTable + "    key: [a, b]\n    by: user\n", "7", "as many fields"},
		{toTable + "    bucket: USERS\n    by: user\n", "5", "only one of orders and users is read from NATS"},
		{toTable + "    key: id\n    by: orders.user\n", "7", "write orders:user"},
		{toTable + keyed + "    time: at\n", "8", "give every source a time"},
		{toTable + keyed + "timeout: 5m\n", "8", "a table has its own wait"},
		{toTable + keyed + "    fields: [name]\nselect: [users:nome]\n", "9", `does not keep "nome"`},
		{toTable + keyed + "  a: {key: id, by: 'b:id'}\n  b: {key: id, by: user}\n", "8", "only by those above it"},
		{toSource + "match: collect\ntables:\n  users: {key: id, by: 'orders:user'}\n", "8", "a collected source"},
	} {
		_, err := joinfile.Parse([]byte(c.file))
		bad, ok := errors.AsType[*spec.Error](err)
		if !ok || !strings.HasPrefix(fmt.Sprintf("%d:%d", bad.Line, bad.Column), c.at) || !strings.Contains(bad.Problem, c.says) {
			t.Errorf("%s\ngot %v\nwant %s: …%s…", spec.Shorten(strings.TrimPrefix(strings.TrimPrefix(c.file, toSource), toTable)), err, c.at, c.says)
		}
	}
}

func parsed(t *testing.T, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte(file))
	if err != nil {
		t.Fatalf("%v\n%s", err, file)
	}
	return join
}

func TestExpressionsKeepTheirTextHoweverYAMLHoldsThem(t *testing.T) {
	for written, want := range map[string]string{
		`'"USD"'`:                        `"USD"`,
		`price * 2 # doubled`:            `price * 2`,
		`"a != 'b'"`:                     `a != 'b'`,
		`0.10`:                           `0.10`,
		`null`:                           `null`,
		">-\n        a ? 1\n        : 2": `a ? 1 : 2`,
		"|\n        {x: a}":              `{x: a}`,
	} {
		if got := parsed(t, toSource+"    compute:\n      n: "+written+"\n").Sources[1].Compute[0].Expression; got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestWhatAKeyIsComputedFromIsFixed(t *testing.T) {
	file := toSource + "    compute:\n      mail: trim(email)\n      net: price * 2\n      id: lower(mail)\n    where: net > 0\n"
	for change, refused := range map[[2]string]bool{
		{"lower(", "upper("}:                 true,
		{"trim(email)", "email"}:             true,
		{"    where", "    each: a as b\n#"}: true,
		{"price * 2", "price * 3"}:           false,
		{"net > 0", "net > 1"}:               false,
	} {
		if err := parsed(t, strings.Replace(file, change[0], change[1], 1)).CheckChange(parsed(t, file)); (err != nil) != refused {
			t.Errorf("%s to %s: got %v", change[0], change[1], err)
		}
	}
}

func TestATableIsDividedOnlyByTheJoinsKey(t *testing.T) {
	join := parsed(t, `
name: x
sources:
  orders:   {from: orders, key: id}
  payments: {from: payments, key: order}
tables:
  byKey:      {bucket: A, by: "payments:order"}
  byOther:    {bucket: B, by: "payments:id"}
  byTable:    {bucket: C, by: "byKey:id"}
  byItsValue: {bucket: D, by: "orders:id", key: id}
`)
	for i := range join.Tables {
		if got := spec.Divided(join, &join.Tables[i]); got != (i == 0) {
			t.Errorf("%s: divided is %t", join.Tables[i].Name, got)
		}
	}
}

// A shard whose table is full never gets to the next load, so fewer fields must not need one.
func TestEntriesAreOutdatedOnlyByWhatTheyCannotGive(t *testing.T) {
	table := func(settings string) *spec.Table {
		return &parsed(t, "name: x\nsources: {a: {from: a}}\ntables: {t: {bucket: T, by: id, "+settings+"}}").Tables[0]
	}
	for change, want := range map[[2]string]bool{
		{"", "fields: [v]"}: false,
		{"compute: {n: v + 1}", "compute: {n: v + 2}, fields: [v]"}:              false,
		{"where: v > 1", "where: v > 1, fields: [v]"}:                            false,
		{"fields: [v]", "fields: [v, w]"}:                                        true,
		{"compute: {n: v + 1}, fields: [v]", "compute: {n: v + 2}, fields: [v]"}: true,
		{"compute: {n: v}, where: n > 1", "compute: {n: w}, where: n > 1"}:       true,
		{"where: v > 1", ""}:       true,
		{"", "delete_when: v > 1"}: true,
	} {
		if got := spec.Outdates(table(change[0]), table(change[1])); got != want {
			t.Errorf("from {%s} to {%s}: got %t", change[0], change[1], got)
		}
	}
}
