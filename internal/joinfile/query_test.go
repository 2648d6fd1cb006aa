package joinfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestQuerySubjectsThatAreRefused(t *testing.T) {
	t.Parallel()
	const file = "name: j\nkey: id\nsources: {a: {from: shop.>}, b: {from: pay.*}}\noutput: {subject: 'rows.{a}', dead: 'dead.{reason}'}\nquery: {subject: %q}"
	for subject, want := range map[string]string{
		"shop.ask":               "because a reads shop.>",
		"pay.ask":                "because b reads pay.*",
		"rows.ask":               "published to output.subject",
		"dead.ask":               "published to output.dead",
		"join.j.ask":             "belong to the joins",
		"$KV.B.ask":              "belong to NATS",
		"_INBOX.ask":             "belong to NATS",
		"ask.*":                  "write one subject",
		"ask.{id}":               "write one subject",
		"ask..j":                 "write one subject",
		"ask j":                  "write one subject",
		strings.Repeat("a", 256): "may have 255",
	} {
		if _, err := join.Parse(fmt.Appendf(nil, file, subject)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":5:") {
			t.Errorf("%s: got %v, want %q on line 5", subject, err, want)
		}
	}
	if _, err := join.Parse(fmt.Appendf(nil, file, "pay.ask.j")); err != nil {
		t.Error(err)
	}
	if _, err := join.Parse([]byte("{name: j, sources: {a: {}}, query: {subject: ask}}")); err == nil || !strings.Contains(err.Error(), "no key to ask for") {
		t.Errorf("without a key: %v", err)
	}
}
