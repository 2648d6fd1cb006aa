package publish_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

func TestRetryAfterTheDuplicateWindowStoresNothingTwice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ sources, stream string }{
		"in a log":      {"{a: , b: }", "JOIN_j_IN_0"},
		"in any stream": {"{a: {from: own.a}, b: {from: own.b}}", "OWN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.Serve(t, func(o *server.Options) { o.JetStreamLimits.Duplicates = 200 * time.Millisecond })
			_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "OWN", Subjects: []string{"own.>"}})
			testkit.Must(t, err)
			fx.Create("name: j\nshards: 1\nkey: id\nsources: " + c.sources)
			stream, err := fx.JS.Stream(t.Context(), c.stream)
			testkit.Must(t, err)
			config := stream.CachedInfo().Config
			config.NoAck = true // every reply is lost
			_, err = fx.JS.UpdateStream(t.Context(), config)
			testkit.Must(t, err)

			ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
			defer cancel()
			testkit.Must(t, fx.Feeder.Publish(ctx, feed.Record{Source: "a", Data: []byte(`{"id":1}`)}, feed.Record{Source: "b", Data: []byte(`{"id":1}`)}))
			info, err := stream.Info(t.Context())
			if testkit.Must(t, err); info.State.Msgs != 2 {
				t.Errorf("the stream has %d messages, want 2", info.State.Msgs)
			}
		})
	}
}
