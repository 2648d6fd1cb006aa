package view

import (
	"fmt"
	"strings"
	"testing"
)

const placeholder = `"__debezium_unavailable_value"`

// linesView has the orders 1 and 2, and lines from Debezium with some further settings.
func linesView(t *testing.T, shards int, settings, selected string) *cluster {
	t.Helper()
	c := newCluster(t, linesFile(shards, settings, selected), inMemory)
	c.send("orders", `{"id":1}`, `{"id":2}`)
	return c
}

func linesFile(shards int, settings, selected string) string {
	return fmt.Sprintf(`{name: v, shards: %d, select: [%q], tables: {orders: {key: id}, lines: {format: debezium, key: id, many: order%s}}}`, shards, selected, settings)
}

func update(table, members string) string {
	return fmt.Sprintf(`{"op":"u","source":{"table":%q},"after":{%s}}`, table, members)
}

func TestAnUnavailableValueThatCannotBeFilledIn(t *testing.T) {
	t.Parallel()
	const written = `"id":7,"order":1,"on":true,"text":"long"`
	moved, left := update("lines", `"id":7,"order":2,"on":true,"text":`+placeholder), update("lines", `"id":7,"order":1,"on":false,"text":`+placeholder)
	back := update("lines", `"id":7,"order":1,"on":true,"text":`+placeholder)
	for name, test := range map[string]struct {
		settings, selected string
		changes            []string
		first, second      string
		letters            int
	}{
		"moved":                    {"", "lines:text as v", []string{moved}, `[]`, `[]`, 1},
		"moved, and given whole":   {"", "lines as v", []string{moved}, `[]`, `[]`, 1},
		"moved, and computed from": {", compute: {size: len(text)}", "lines:size as v", []string{moved}, `[]`, `[]`, 1},
		"moved, and not selected":  {"", "lines:id as v", []string{moved}, `[]`, `[7]`, 0},
		"moved, and not kept":      {", fields: [id]", "lines as v", []string{moved}, `[]`, `[{"id":7,"order":2}]`, 0},
		"filtered twice":           {", where: on", "lines:text as v", []string{left, left}, `[]`, `[]`, 0},
		"deleted twice":            {", delete_when: not on", "lines:text as v", []string{left, left}, `[]`, `[]`, 0},
		"back after a filter":      {", where: on", "lines:text as v", []string{left, back}, `[]`, `[]`, 1},
		"another table's": {
			`, where: 'field("$source.table") == "lines"', filtered: ignore`, "lines:text as v",
			[]string{update("users", `"id":7,"text":`+placeholder)}, `["long"]`, `[]`, 0,
		},
	} {
		for _, shards := range []int{1, 2, 8} {
			t.Run(fmt.Sprint(name, "/", shards), func(t *testing.T) {
				t.Parallel()
				c := linesView(t, shards, test.settings, test.selected)
				c.send("lines", update("lines", written))
				c.send("lines", test.changes...)
				c.expect(byKey{"1": `{"v":` + test.first + `}`, "2": `{"v":` + test.second + `}`})
				letters := strings.Join(c.letters, "\n")
				if len(c.letters) != test.letters || strings.Count(letters, `invalid the column "text"`) != test.letters || c.fates != c.sent {
					t.Errorf("%d changes have %d fates, and the letters are %q, want %d", c.sent, c.fates, c.letters, test.letters)
				}
			})
		}
	}
}

func TestANewConditionRemovesTheEntriesOfADebeziumTable(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		", where: n > 1":       `[8]`,
		", delete_when: n > 1": `[7]`,
		// The entries have kept nothing by which to judge these two.
		`, where: 'field("$source.table") == "lines"'`: `[7,8]`,
		`, where: text == "long"`:                      `[7,8]`,
	} {
		c := linesView(t, 2, "", "lines:id")
		c.send("lines", update("lines", `"id":7,"order":1,"n":1,"text":"long"`), update("lines", `"id":8,"order":1,"n":2,"text":`+placeholder))
		c.expect(byKey{"1": `{"id":[7,8]}`, "2": `{"id":[]}`})
		c.reconfigure(linesFile(2, settings, "lines:id"))
		c.expect(byKey{"1": `{"id":` + want + `}`, "2": `{"id":[]}`})
	}
}
