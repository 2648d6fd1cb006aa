package joinfile_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func TestOutputSubject(t *testing.T) {
	t.Parallel()
	const file = `name: unpaid
sources:
  orders: {from: orders.*.created}
  payments: {from: $KV.PAID.>}
key: id
select: [id, orders:customer.region, orders:total as due]
output:
  subject: `
	for subject, want := range map[string]string{
		"billing.{due}.{customer.region}": "",
		"billing\n  pack: 100":            "",
		"$KV.LAST.by/id.{id}":             "",
		"orders.{id}.unpaid":              "",
		"orders.eu.created-{id}":          "",

		"billing.{dues}":             `the row has no field "dues", so add it with select or compute, or did you mean "due"?`,
		"billing.{due}\n  pack: 2":   "{due} needs pack: 1",
		"orders.eu.{id}":             "would read its own rows, because orders reads orders.*.created",
		"$KV.PAID.{id}":              "would read its own rows",
		"billing.>":                  "wildcard",
		"billing.*":                  "wildcard",
		"my billing":                 "space",
		"billing..x":                 "empty token",
		"billing.":                   "empty token",
		"billing.{due":               "braces",
		"billing.due}":               "braces",
		"billing.{}":                 "braces",
		"billing.{{due}}":            "braces",
		`"{due}.billing"`:            "first token",
		"joi{due}.other.in.0.a":      "first token",
		"$JS.API.STREAM.DELETE.{id}": "belong to NATS",
		"$SYS.{id}":                  "belong to NATS",
		"$O.FILES.{id}":              "belong to NATS",
		"_INBOX.{id}":                "belong to NATS",
		"join.{id}.in.0.a":           "belong to the joins",
		"$KV.JOIN_other.{id}":        "belong to the joins",
		"$KV.{id}.settings":          "fields only in KEY",
		"$KV.JOIN{id}.settings":      "fields only in KEY",
		"$KV.LAST":                   "$KV.BUCKET.KEY",
		"$KV.LAST.id:{id}":           "a bucket's key may have only",
		strings.Repeat("a", 256):     "may have 255",
	} {
		_, err := joinfile.Parse([]byte(file + subject))
		switch {
		case want == "" && err != nil:
			t.Errorf("%s: %v", subject, err)
		case want != "" && (err == nil || !strings.HasPrefix(err.Error(), "join file:8: ") || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want line 8 and %q", subject, err, want)
		}
	}
}

func TestOutputDead(t *testing.T) {
	t.Parallel()
	const file = "name: j\nsources: {a: {from: shop.*.a}}\noutput:\n  dead: "
	for dead, want := range map[string]string{
		"dead.{reason}.{source}\n  pack: 10":                "",
		"dead\n  create: true":                              "",
		"out.{reason}\n  subject: out.rows":                 "",
		"out.{reason}\n  subject: out.rows\n  create: true": "no two streams can share a subject",
		"dead.{id}":         "may have {reason} and {source}, but not {id}",
		"shop.{reason}.a":   "would read its own dead letters, because a reads shop.*.a",
		"$KV.DEAD.{reason}": "only the last dead letter",
		"join.j.in.0.a":     "belong to the joins",
	} {
		_, err := joinfile.Parse([]byte(file + dead))
		if want == "" && err != nil || want != "" && (err == nil || !strings.HasPrefix(err.Error(), "join file:4: ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", dead, err, want)
		}
	}
}

func TestViewsSubjectNamesOnlyItsKey(t *testing.T) {
	t.Parallel()
	const file = `name: docs
tables:
  orders: {key: [region, id]}
  customers: {key: id, by: "orders:customer"}
select: [orders:id as number, customers:region, orders:total]
output:
  subject: `
	for subject, want := range map[string]string{
		"docs":              "",
		"docs.{id}":         "",
		"docs.{number}":     "",
		"docs.{total}":      `removal has only its key, and "total" is not a part of that`,
		"docs.{region}":     `"region" is not a part of that`, // the row's region is the customer's
		"$KV.DOCS.{number}": "one row would overwrite or delete another in the bucket: add {region}",
	} {
		_, err := joinfile.Parse([]byte(file + subject))
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", subject, err, want)
		}
	}
}
