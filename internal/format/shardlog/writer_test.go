package shardlog_test

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const joinFile = "name: j\nshards: 1\nkey: id\nsources: {a: , b: }"

func openWriter(t *testing.T, f *testkit.Fixture, kind shardlog.Kind) *shardlog.BundleWriter {
	t.Helper()
	w, err := shardlog.OpenBundleWriter(t.Context(), f.Store.Shard(0), kind, f.Store.MaxMessage(), 2)
	testkit.Must(t, err)
	return w
}

func item(data string) *shardlog.Item {
	return &shardlog.Item{Record: record.Record{Source: "a", Data: []byte(data)}}
}

// sized returns an item that is encoded in so many bytes. It is no sequel to one of another size.
func sized(size int) *shardlog.Item {
	sized := item(strings.Repeat("x", size))
	for sized.Subject = strconv.Itoa(size); len(shardlog.AppendItem(nil, sized)) > size; {
		sized.Data = sized.Data[1:]
	}
	return sized
}

func TestWriterFillsItsRoom(t *testing.T) {
	f := testkit.Serve(t, func(o *server.Options) { o.MaxPayload = 8192 }).Create(joinFile)
	w := openWriter(t, f, shardlog.Router)
	if w.Room() != 7496 {
		t.Fatalf("the room is %d, want 7496", w.Room())
	}
	if w.Add(sized(7497)) || !w.Empty() {
		t.Fatal("it took an item larger than its room")
	}
	if !w.Add(sized(7000)) || w.Add(sized(497)) || !w.Add(sized(496)) || w.Empty() {
		t.Fatal("it does not fill its room to the byte")
	}

	// The server takes a full bundle under the longest label.
	zoned := at(0).In(time.FixedZone("", 3600))
	longest := shardlog.Cursor{Seq: math.MaxUint64, Index: math.MaxUint32, Time: zoned, Missed: math.MaxUint64}
	w.Cursors[strings.Repeat("a", 64)], w.Cursors[strings.Repeat("b", 64)] = longest, longest
	testkit.Must(t, w.Send(t.Context(), shardlog.Label{Time: zoned, End: true}))
	if !w.Empty() {
		t.Error("it is not empty after Send")
	}
}

func TestWriterStopsAtTargetSize(t *testing.T) {
	w := openWriter(t, testkit.New(t, joinFile), shardlog.Router)
	if !w.Add(sized(262_000)) || w.Add(sized(145)) || !w.Add(sized(144)) {
		t.Fatal("a bundle is not full at 256 KiB")
	}
	testkit.Must(t, w.Send(t.Context(), shardlog.Label{}))
	if !w.Add(sized(500_000)) || w.Add(item("1")) {
		t.Fatal("a larger record does not get a bundle to itself")
	}
}

func TestSecondWriterConflictsAndResumes(t *testing.T) {
	f := testkit.New(t, joinFile)
	send := func(w *shardlog.BundleWriter, data string, next uint64) error {
		w.Add(item(data))
		w.Cursors["a"] = shardlog.Cursor{Seq: next}
		return w.Send(t.Context(), shardlog.Label{Time: at(1)})
	}
	winner, loser, other := openWriter(t, f, shardlog.Router), openWriter(t, f, shardlog.Router), openWriter(t, f, shardlog.Retry)
	testkit.Must(t, send(winner, "one", 11))
	testkit.Must(t, send(other, "retried", 50)) // another kind is no conflict
	testkit.Must(t, send(winner, "two", 12))
	if err := send(loser, "lost", 11); !errors.Is(err, natsx.ErrConflict) {
		t.Fatalf("the second writer got %v, want a conflict", err)
	}

	next := openWriter(t, f, shardlog.Router)
	if next.Last() != 3 || !reflect.DeepEqual(next.Cursors, shardlog.Cursors{"a": {Seq: 12}}) {
		t.Fatalf("a new writer starts after entry %d with %v", next.Last(), next.Cursors)
	}
	testkit.Must(t, send(next, "three", 13))
	if err := send(winner, "stale", 13); !errors.Is(err, natsx.ErrConflict) {
		t.Fatalf("the overtaken writer got %v, want a conflict", err)
	}

	var got []string
	for e, err := range f.Store.Shard(0).Scan(t.Context(), 1, next.Last()) {
		testkit.Must(t, err)
		got = append(got, strings.Join(events(t, &shardlog.Decoder{Driven: true}, e), "; "))
	}
	wantLines(t, got,
		`time never; arrived 1.0 a@ never "" one; time 1s; progressed a=11 b=0`,
		`arrived 2.0 a@ never "" retried`,
		`time never; arrived 3.0 a@ never "" two; time 1s; progressed a=12 b=0`,
		`time never; arrived 4.0 a@ never "" three; time 1s; progressed a=13 b=0`)
}
