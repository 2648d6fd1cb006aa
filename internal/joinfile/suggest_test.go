package joinfile_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func TestAdviceComesFromTheRightLevelOrNotAtAll(t *testing.T) {
	t.Parallel()
	const source, table = toSources + "  a: ", toSources + "  a:\ntables:\n  t: "
	for file, advice := range map[string]string{
		sound + "retry: 1":         `"retry": did you mean "retries"? The choices are compute, `,
		sound + "max-wait: 1":      `did you mean "max_waiting"?`,
		sound + "maxBytes: 1":      `did you mean "max_bytes"?`,
		sound + "kye: id":          `did you mean "key"?`,
		sound + "table: {}":        `did you mean "tables"?`,
		source + "{form: a}":       `did you mean "from"?`,
		source + "{timezone: UTC}": `did you mean "time_zone"?`,
		source + "{timestamp: t}":  `did you mean "time"?`,
		table + "{expiry: 1d}":     `did you mean "expire"?`,

		sound + "max_age: 1d":                  `"max_age": it belongs under output`,
		sound + "time: t":                      "it belongs under sources.NAME or under tables.NAME",
		sound + "output: {max_bytes: 1GB}":     "it belongs at the top level",
		source + "{timeout: 1s}":               "it belongs at the top level",
		source + "{subject: a}":                "it belongs under sources.a.from",
		source + "{bucket: A}":                 "it belongs under tables.NAME",
		table + "{after: 1s}":                  "it belongs under sources.NAME",
		toSources + "  a:\n  optional: true":   "sources.optional is a setting where a source should be: it belongs under sources.NAME",
		toSources + "  a:\n  select: [id]":     "it belongs at the top level",
		toSources + "  a:\n  b: orders.placed": "sources.b must hold entries",

		sound + "grace: 1s":             `"grace": use one of compute, `,
		sound + "partitions: 4":         "use one of",
		sound + "compress: true":        "use one of",
		sound + "optinal: true":         "use one of",
		sound + "output: {max_rows: 1}": "use one of create, dead, max_age, pack, subject",
		sound + "match: inner":          "use one of one, all, collect",
		sound + "select: [c:id]":        `there is no source "c": use one of a, b`,
		source + "{filter: x}":          "use one of",
		source + "{escape: double}":     `is "double": use backslash`,
	} {
		_, err := joinfile.Parse([]byte(file))
		if err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s\ngot %v, want %q", file, err, advice)
		}
	}
}
