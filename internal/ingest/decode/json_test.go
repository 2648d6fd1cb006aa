package decode

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	runCases(t, byID, []fileCase{
		{"digits and order stay", `{ "z": 1.10, "a": 12345678901234567890e-0, "s": "a \" b\\" }`,
			lines(`1 {"z":1.10,"a":12345678901234567890e-0,"s":"a \" b\\"}`)},
		{"array", `[{"a":1},{"a":[{"b":"]"}]}]`, lines(`1 {"a":1}`, `1 {"a":[{"b":"]"}]}`)},
		{"pretty array", "[\n  {\n    \"a\": 1\n  },\n  {\n    \"a\": 2\n  }\n]\n", lines(`2 {"a":1}`, `5 {"a":2}`)},
		{"pretty objects", "{\n\"a\":\n{}\n}\n{\n\"a\": 2\n}", lines(`1 {"a":{}}`, `5 {"a":2}`)},
		{"pages of arrays", "[{\"a\":1}]\n[{\"a\":2}]", lines(`1 {"a":1}`, `2 {"a":2}`)},
		{"objects on one line", `{"a":1}{"a":2} {"a":3}`, lines(`1 {"a":1}`, `1 {"a":2}`, `1 {"a":3}`)},
		{"trailing commas", "{\"a\":1},\n{\"a\":2},\n", lines(`1 {"a":1}`, `2 {"a":2}`)},
		{"concatenated files", bom + "{}\n" + bom + "{}\n", lines("1 {}", "2 {}")},
	})
}

func TestBadJSONCostsOnlyItself(t *testing.T) {
	for _, bad := range []string{
		"garbage", "a,b,c", "42", `"text"`, "null", "// comment", "[7]", "}", `d":1}`, "{", `{"a"`, `{"a":`, `{"a":1,`, `{"a":[`,
		`{"a":"b`, `{"a":"b\`, `{"a":{"b":1}`, `{"a":1}}`, `{"a":1} x`, `{"a":1},"b":2}`, `{"a":1 2}`, `{"a":01}`, `{"a":NaN}`,
		`{'a':1}`, `{"a":1,}`, "{\"a\":\"\t\"}", strings.Repeat(`{"a":`, maxDepth+1),
	} {
		runCases(t, byID, []fileCase{
			{"first", bad + "\n{\"a\":2}\n{\"a\":3}\n", lines("f:1: ", `2 {"a":2}`, `3 {"a":3}`)},
			{"middle", "{}\n" + bad + "\n{\"a\":3}", lines("1 {}", "f:2: ", `3 {"a":3}`)},
			{"twice at the end", "{}\n" + bad + "\n" + bad, lines("1 {}", "f:2: ", "f:3: ")},
		})
	}
}

func TestBadJSONInLayouts(t *testing.T) {
	runCases(t, byID, []fileCase{
		{"elements that are no objects", `[1,{"a":1},"x,]",[{"b":2}],{"a":2},null]`, lines(
			`f:1: not a JSON object: "1"`, `1 {"a":1}`, `f:1: not a JSON object: "\"x,]\""`, "f:1: not a JSON object",
			`1 {"a":2}`, `f:1: not a JSON object: "null"`)},
		{"invalid element", `[{"a":NaN},{}]`, lines(`f:1: invalid JSON at "NaN}": invalid character 'N'`, "1 {}")},
		{"array cut short", "[{},\n{}", lines("1 {}", "2 {}", "f:2: the array is not closed")},
		{"element with no end", `[{},{"a":1 {"b":2}]`, lines("1 {}", "f:1: invalid JSON", "fatal f: the rest of the array")},
		{"nested objects stay hidden", "{\n  \"a\": \"open,\n  \"b\": [\n    {\"c\": 1}\n  ]\n}\n{\n}",
			lines("f:1: invalid JSON: a string is not closed", "7 {}")},
		{"in an array too", "[\n  {\n    \"a\": \"open,\n    \"b\": [\n      {}\n    ]\n  },\n  {}\n]",
			lines("f:2: invalid JSON: a string is not closed", "8 {}")},
		{"long text is shortened", "{}\n\x1B" + strings.Repeat("é", 500),
			lines("1 {}", `f:2: not a JSON object: "\x1b`+strings.Repeat("é", 39)+`"...`)},
	})
}
