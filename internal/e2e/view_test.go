package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// documents returns what a bucket holds, or nothing if it does not exist yet.
func documents(t *testing.T, js jetstream.JetStream, name string) map[string]string {
	t.Helper()
	held := map[string]string{}
	bucket, err := js.KeyValue(t.Context(), name)
	if err != nil {
		return held
	}
	watch, err := bucket.WatchAll(t.Context(), jetstream.IgnoreDeletes())
	testkit.Must(t, err)
	defer func() { _ = watch.Stop() }()
	for e := range watch.Updates() {
		if e == nil {
			break
		}
		held[e.Key()] = string(e.Value())
	}
	return held
}

func awaitDocuments(t *testing.T, js jetstream.JetStream, bucket string, want map[string]string) {
	t.Helper()
	var got map[string]string
	defer func() {
		if t.Failed() {
			t.Logf("the bucket has %v", got)
		}
	}()
	testkit.Eventually(t, fmt.Sprintf("the bucket has %v", want), func() bool {
		got = documents(t, js, bucket)
		return maps.Equal(got, want)
	})
}

// prints checks that standard output has each of the phrases.
func (p *process) prints(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stdout.String(), phrase) {
			p.t.Errorf("%v did not print %q, but\n%s", p.cmd.Args, phrase, &p.stdout)
		}
	}
}

// The data is from the Chinook database (Luis Rocha, MIT).
func TestMusicViewAddsUp(t *testing.T) {
	t.Parallel()
	var files []string
	for table, name := range map[string]string{"invoices": "Invoice", "lines": "InvoiceLine", "tracks": "Track"} {
		path, _ := publicData(t, "music/"+name+".csv")
		files = append(files, table+"="+path)
	}
	s := newSite(t, `
name: music
shards: 3
tables:
  invoices: {key: InvoiceId, types: {Total: number}}
  lines: {key: InvoiceLineId, many: InvoiceId, types: {UnitPrice: number, Quantity: number}}
  tracks: {key: TrackId, by: lines:TrackId, fields: [Name]}
compute:
  sum: sum(lines, .UnitPrice * .Quantity)
  names: map(lines, .tracks.Name)
select: [InvoiceId, invoices:Total, sum, names]
output: {subject: "$KV.INVOICES.{InvoiceId}", create: true}
`)
	want, total, lines := map[string]string{}, new(big.Rat), 0
	for _, line := range command(t, "worker", append([]string{"once", "-c", s.file}, files...)...).start().exits(0).says("rows: 412").lines() {
		var row struct {
			InvoiceID  string
			Total, Sum json.Number
			Names      []string
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &row))
		own, _ := new(big.Rat).SetString(row.Total.String())
		if sum, _ := new(big.Rat).SetString(row.Sum.String()); sum.Cmp(own) != 0 {
			t.Fatalf("the lines do not add up in %s", line)
		}
		want[row.InvoiceID], lines = line, lines+len(row.Names)
		total.Add(total, own)
	}
	if len(want) != 412 || lines != 2240 || total.FloatString(2) != "2328.60" {
		t.Fatalf("%d invoices have %d lines and add up to %s", len(want), lines, total.FloatString(2))
	}

	s.Work(worker.Options{})
	s.command("feeder", "send", append(files, "--pack", "500")...).start().exits(0)
	testkit.Eventually(t, "the bucket has the rows of once", func() bool { return maps.Equal(documents(t, s.JS, "INVOICES"), want) })
}

func TestAViewFollowsItsTablesAndItsFile(t *testing.T) {
	t.Parallel()
	file := `
name: docs
shards: 3
tables:
  orders: {from: {subject: db.orders, create: true}, format: debezium, key: id}
  lines: {from: {subject: db.lines, create: true}, format: debezium, key: id, many: order_id}
  customers: {bucket: CUSTOMERS, by: orders:customer}
compute:
  total: sum(lines, .price)
select: [customers:name, total]
output: {subject: "$KV.DOCS.{id}", create: true}
`
	s := site{testkit.Serve(t, nil), t, writeFile(t, "docs.yaml", file)}
	customers, err := s.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "CUSTOMERS"})
	testkit.Must(t, err)
	put := func(key, value string) {
		_, err := customers.PutString(t.Context(), key, value)
		testkit.Must(t, err)
	}
	write := func(table, row string) {
		_, err := s.JS.Publish(t.Context(), "db."+table, []byte(`{"op":"u","after":`+row+`}`))
		testkit.Must(t, err)
	}
	expect := func(want ...string) {
		t.Helper()
		byKey := map[string]string{}
		for _, entry := range want {
			key, row, _ := strings.Cut(entry, "=")
			byKey[key] = row
		}
		awaitDocuments(t, s.JS, "DOCS", byKey)
	}
	put("7", `{"name":"Ann"}`)
	s.Create(file)
	write("orders", `{"id":1,"customer":7}`)
	write("orders", `{"id":2,"customer":7}`)
	write("orders", `{"id":3,"customer":8}`)
	write("lines", `{"id":1,"order_id":1,"price":5}`)
	first := s.command("worker", "run").start()
	expect(`1={"name":"Ann","total":5}`, `2={"name":"Ann","total":0}`)
	s.command("worker", "explain", "3", "4").start().exits(0).prints(`no row, because table customers lacks the key "8"`, "no row, because table orders lacks the key")

	write("lines", `{"id":1,"order_id":2,"price":6}`)
	put("7", `{"name":"Bea"}`)
	expect(`1={"name":"Bea","total":0}`, `2={"name":"Bea","total":6}`)
	s.command("worker", "explain", "1").start().exits(0).prints("has a row", `last altered when key "7" of table customers was written`)
	s.command("worker", "explain", "--table", "orders", "1").start().exits(0).prints(`table orders now has "1"`, "applied")
	s.command("worker", "explain", "--table", "lines", "1").start().exits(0).prints("took the record out", `its records whose order_id is "1"`)

	write("lines", `{"id":2,"order_id":1,"price":"much"}`)
	expect(`2={"name":"Bea","total":6}`)
	s.command("worker", "status").start().exits(0).prints("1 exist", "1 removed", "1 lacking a required table, 1 failed", "dead letters: 1",
		"degraded", "the view lacks the row of 1 key")
	changes := s.command("worker", "explain", "--table", "lines", "1").start().exits(0)
	if changes.prints(`"much"`); strings.Contains(changes.stdout.String(), "no longer stored") {
		t.Errorf("explain takes a stored dead letter for lost:\n%s", &changes.stdout)
	}
	s.command("worker", "retry").start().exits(0).prints("a view's row needs no retry")

	s.file = writeFile(t, "docs.yaml", strings.NewReplacer("sum(lines, .price)", "len(lines)", "orders:customer}", "orders:customer, optional: true}").Replace(file))
	s.command("worker", "plan", "--replay").start().exits(0).prints("rows: 2 gained, 0 lost, 1 changed")
	first.says(`"form":"view"`).terminate()
	s.command("worker", "run").start()
	expect(`1={"name":"Bea","total":1}`, `2={"name":"Bea","total":1}`, `3={"name":null,"total":0}`)

	_, err = s.JS.Publish(t.Context(), "db.orders", []byte(`{"op":"t"}`))
	testkit.Must(t, err)
	expect()
}

func TestADeviceGoesOfflineWhenItsReportExpires(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	for _, table := range []string{"registry", "models", "alarms"} {
		fillBucket(t, fx.JS, strings.ToUpper(table), exampleFile(t, "devices", table+".jsonl"))
	}
	reports, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "REPORTS", TTL: time.Second})
	testkit.Must(t, err)
	fx.Create(exampleFile(t, "devices", "devices.yaml") + "shards: 2\n").Work(worker.Options{})
	rows := strings.Split(exampleFile(t, "devices", "rows.jsonl"), "\n")
	offline := strings.ReplaceAll(rows[0], "true", "false")
	awaitDocuments(t, fx.JS, "DEVICES", map[string]string{"d1": offline, "d2": rows[1]})
	_, err = reports.PutString(t.Context(), "d1", `{"firmware":"1.4"}`)
	testkit.Must(t, err)
	testkit.Eventually(t, "the device has come and gone", func() bool { return len(fx.Rows()) >= 4 })
	sameLines(t, "rows", fx.Rows(), []string{offline, rows[0], offline, rows[1]})
}
