package feed_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// feedPack publishes one pack of a source, and returns the pack's text.
func feedPack(t *testing.T, fx *testkit.Fixture, source string) string {
	t.Helper()
	feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: 100})
	testkit.Must(t, err)
	defer feeder.Close()
	var lines []string
	var records []feed.Record
	for id := range 50 {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"state":"captured"}`, id))
		records = append(records, record(source, lines[id]))
	}
	testkit.Must(t, feeder.Publish(t.Context(), records...))
	return strings.Join(lines, "\n")
}

func TestPacksAreCompressedUnlessAnEarlierReleaseMayReadThem(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard+"\nselect: [a:id]")
	text := feedPack(t, fx, "a")

	settings, err := fx.Store.Bucket.Settings(t.Context())
	testkit.Must(t, err)
	settings.Version, settings.Created = version.First, time.Time{}
	asReleased, err := json.Marshal(settings)
	testkit.Must(t, err)
	_, err = fx.Store.Bucket.PutKey(t.Context(), names.SettingsKey, asReleased)
	testkit.Must(t, err)
	feedPack(t, fx, "b")

	if got := logged(t, fx); len(got) != 2 || len(got[0]) > len(text)/2 || got[1] != "b="+text {
		t.Errorf("the log has %q", got)
	}
	fx.Work(worker.Options{})
	fx.AwaitIn(100)
	if rows := fx.Rows(); len(rows) != 50 || !slices.Contains(rows, `{"id":49}`) {
		t.Errorf("got the rows %v", rows)
	}
}

func TestPacksInTheUsersStreamsAreNotCompressed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "name: j\nkey: id\nshards: 1\nsources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}")
	text := feedPack(t, fx, "a")
	stream, err := fx.JS.Stream(t.Context(), names.FromStream("j", "a"))
	testkit.Must(t, err)
	msg, err := stream.GetMsg(t.Context(), 1)
	testkit.Must(t, err)
	if string(msg.Data) != text {
		t.Errorf("the stream has %q", msg.Data)
	}
}
