package worker_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// asking is a running join whose source a looks up its field k, and whose rows have the field v.
type asking struct {
	*jointest.Fleet
	t *testing.T
}

func startAsking(t *testing.T, spec *join.Spec) asking {
	t.Helper()
	fleet, err := jointest.Start(t.Context(), spec)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, fleet.Close()) })
	fleet.AddWorker(worker.Options{})
	return asking{fleet, t}
}

// finds checks what a key gives. The records differ in n, so that as the join's key it reaches every shard.
func (f asking) finds(key, want string) {
	f.t.Helper()
	const records = 8
	for n := range records {
		testkit.Must(f.t, f.Publish(f.t.Context(), "a", fmt.Sprintf(`{"n":%d,"k":%q}`, n, key)))
	}
	for range records {
		row, err := f.NextRow(f.t.Context())
		testkit.Must(f.t, err)
		equal(f.t, "the row of "+key, row, `{"v":`+want+"}")
	}
}

func (f asking) put(key, value string) {
	f.t.Helper()
	testkit.Must(f.t, f.Put(f.t.Context(), "t", key, value))
}

// dividedAndCopied runs a test with a join's key that divides its table, and with one that copies it.
func dividedAndCopied(t *testing.T, test func(t *testing.T, head string)) {
	for placement, key := range map[string]string{"divided": "k", "copied": "n"} {
		t.Run(placement, func(t *testing.T) {
			t.Parallel()
			test(t, "name: j\nshards: 3\nkey: "+key+"\n")
		})
	}
}

func TestChangeThatFailsWhereOrIsInvalidRemovesItsKeyInEveryShard(t *testing.T) {
	t.Parallel()
	for way, from := range map[string][2]string{"fed": {}, "routed": {"from: a", "from: t,"}} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			dividedAndCopied(t, func(t *testing.T, head string) {
				f := startAsking(t, testkit.Spec(t, fmt.Sprintf(head+`
sources: {a: {%s}}
tables: {t: {%s key: id, by: a:k, where: active, delete_when: __deleted, optional: true, wait: 0s}}
select: [t:v]`, from[0], from[1])))
				for i, ending := range []string{`"active":false`, `"active":1`, `"__deleted":"true"`} {
					id := fmt.Sprint("key", i)
					testkit.Must(t, f.Publish(t.Context(), "t", fmt.Sprintf(`{"id":%q,"v":1,"active":true}`, id)))
					f.finds(id, "1")
					testkit.Must(t, f.Publish(t.Context(), "t", fmt.Sprintf(`{"id":%q,"v":2,%s}`, id, ending)))
					f.finds(id, "null")
				}
			})
		})
	}
}

func TestOnlyAMarkerDeletesFromABucket(t *testing.T) {
	t.Parallel()
	f := startAsking(t, testkit.Spec(t, `{name: j, shards: 2, sources: {a: {from: a}},
tables: {t: {bucket: B, by: "a:k", where: value != "off", optional: true, wait: 0s}}, select: ["t:* as v"]}`))
	for _, c := range [][2]string{{"", `{"value":""}`}, {"off", "null"}, {"null", `{"value":null}`}, {"{broken", "null"}, {" ", `{"value":" "}`}} {
		f.put("x", c[0])
		f.finds("x", c[1])
	}
	testkit.Must(t, f.Delete(t.Context(), "t", "x"))
	f.finds("x", "null")
}

func TestEmptyProtobufBodyIsAMessageAndAnUndecodableOneRemovesItsKey(t *testing.T) {
	t.Parallel()
	for origin, settings := range map[string]string{"$KV.B.x": "bucket: B", "t.x": `from: "t.*", key: $subject.2`} {
		t.Run(settings[:4], func(t *testing.T) {
			t.Parallel()
			dividedAndCopied(t, func(t *testing.T, head string) {
				f := startAsking(t, loadOrders(t, head+`
sources: {a: {from: a}}
tables: {t: {`+settings+`, by: a:k, format: protobuf, proto: {file: shop.proto, message: shop.Order}, optional: true, wait: 0s}}
select: [t:id as v]`, ""))
				for _, c := range []struct {
					body, want string
					header     nats.Header
				}{{"", "0", nil}, {"\x0a\x01x", "null", nil}, {order(t, 7), "7", nil}, {"", "null", nats.Header{"KV-Operation": {"DEL"}}}} {
					_, err := f.JetStream.PublishMsg(t.Context(), &nats.Msg{Subject: origin, Data: []byte(c.body), Header: c.header})
					testkit.Must(t, err)
					f.finds("x", c.want)
				}
				// The next letter after the table's is that of a later record, so no copy has made another.
				testkit.Must(t, f.Publish(t.Context(), "a", "{broken"))
				for _, source := range []string{"t", "a"} {
					letter, err := f.NextDeadLetter(t.Context())
					if err != nil || !strings.Contains(letter, `"reason":"invalid"`) || !strings.Contains(letter, `"source":"`+source+`"`) {
						t.Errorf("got %s, %v, want an invalid letter of %s", letter, err, source)
					}
				}
			})
		})
	}
}

func TestBucketThatOneJoinWritesIsLookedUpByAnother(t *testing.T) {
	t.Parallel()
	values := []string{`"ann@example.com"`, `"eu.42"`, `"é ="`, `"_"`, `"plain"`, `1.50`}
	dividedAndCopied(t, func(t *testing.T, head string) {
		writer := testkit.Serve(t, nil)
		kv, err := writer.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "B"})
		testkit.Must(t, err)
		reader := *writer
		writer.Create(`{name: w, shards: 1, key: k, sources: {a: {}, b: {}}, select: [k, "a:v"], output: {subject: "$KV.B.{k}"}}`).Work(worker.Options{})
		reader.Create(head + `
sources: {a: {from: {subject: a, create: true}}}
tables: {t: {bucket: B, by: a:k, wait: 1m}}
select: [a:n, t:v]`).Work(worker.Options{})

		for _, theirs := range []string{"us.7", "page=20"} {
			n := len(values)
			_, err = kv.PutString(t.Context(), theirs, fmt.Sprintf(`{"v":%d}`, n))
			testkit.Must(t, err)
			reader.Publish("a", fmt.Sprintf(`{"n":%d,"k":%q}`, n, theirs))
		}
		for n, value := range values {
			reader.Publish("a", fmt.Sprintf(`{"n":%d,"k":%s}`, n, value))
			writer.Publish("a", fmt.Sprintf(`{"v":%d,"k":%s}`, n, value))
			writer.Publish("b", `{"k":`+value+"}")
		}
		keys := uint64(len(values) + 2)
		reader.Await("a row for each key, which counts once", func(r *status.Report) bool {
			return r.Tables[0].Hits == keys && r.Tables[0].Keys == keys && r.Tables[0].Changes == keys
		})
		for _, text := range reader.Rows() {
			var row struct{ N, V int }
			if testkit.Must(t, json.Unmarshal([]byte(text), &row)); row.N != row.V {
				t.Errorf("the row %s has another key's value", text)
			}
		}

		story, err := explain.Keys(t.Context(), reader.Store, []explain.Key{{"eu.42"}}, explain.Options{Table: "t", Limit: 5})
		testkit.Must(t, err)
		for _, phrase := range []string{"applied", "now has"} {
			if !slices.ContainsFunc(story, func(line string) bool { return strings.Contains(line, phrase) && !strings.Contains(line, "nothing") }) {
				t.Errorf("%q is not in:\n%s", phrase, strings.Join(story, "\n"))
			}
		}
	})
}
