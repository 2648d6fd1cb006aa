package apply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/apply"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const pair = "name: j\nkey: id\nsources: {a: {}, b: {}}\nshards: 2\ntimeout: 1h\nretries: 0\n"

// joined returns a join that has made a row of each key, and has no worker.
func joined(t *testing.T, padding int, keys ...int) *testkit.Fixture {
	fx := testkit.New(t, pair)
	w := fx.Work(worker.Options{})
	for _, key := range keys {
		fx.Publish("a", fmt.Sprintf(`{"id":%d}`, key))
		fx.Publish("b", fmt.Sprintf(`{"id":%d,"pad":%q}`, key, strings.Repeat("x", padding)))
	}
	fx.AwaitSettled(uint64(2 * len(keys)))
	testkit.Eventually(t, "both shards have a mark", func() bool { return len(fx.Output("join.j.mark.>")) == 2 })
	w.Stop()
	return fx
}

// start has a worker start with some settings, and stop again.
func start(t *testing.T, fx *testkit.Fixture, settings string) {
	started := strings.Count(fx.Log.String(), "worker started")
	w := fx.Create(pair + settings).Work(worker.Options{})
	testkit.Eventually(t, "the worker has started", func() bool { return strings.Count(fx.Log.String(), "worker started") > started })
	w.Stop()
}

func outputConfig(t *testing.T, fx *testkit.Fixture) jetstream.StreamConfig {
	info, err := fx.Store.NATS.Stream("JOIN_j_OUT").Info(t.Context())
	testkit.Must(t, err)
	return info.Config
}

func says(t *testing.T, fx *testkit.Fixture, confirmed bool, phrases ...string) {
	t.Helper()
	lines, err := apply.Run(t.Context(), fx.Store, confirmed)
	said := fmt.Sprint(strings.Join(lines, "\n"), err)
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			t.Errorf("apply said %q, without %q", said, phrase)
		}
	}
}

func TestWorkerSetsOnlyAnAgeThatDeletesNothingSoon(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][]int{"with rows": {1, 2}, "before any row": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := joined(t, 0, keys...)
			for _, step := range []struct {
				age  string
				want time.Duration
			}{{"7s", 7 * 24 * time.Hour}, {"1h", time.Hour}, {"7m", time.Hour}, {"30d", 30 * 24 * time.Hour}} {
				start(t, fx, "output: {max_age: "+step.age+"}")
				if got := output.AgeLimit(new(outputConfig(t, fx))); got != step.want {
					t.Errorf("after a worker with %s, max_age is %s, want %s", step.age, got, step.want)
				}
			}
			if n := strings.Count(fx.Log.String(), "would delete rows or dead letters"); n != 2 {
				t.Errorf("%d settings were logged as left, want 2", n)
			}
		})
	}
}

func TestAgeThatDeletesNeedsConfirming(t *testing.T) {
	t.Parallel()
	fx := joined(t, 0, 1, 2, 3)
	fx.Create(pair + "max_bytes: 1GB\noutput: {max_age: 1s}")
	says(t, fx, false, "changed max_bytes: none -> 1 GB", "output.max_age: 7d -> 1s would delete", "was left: add --yes")
	testkit.Eventually(t, "the rows are old", func() bool {
		lines, err := apply.Run(t.Context(), fx.Store, false)
		testkit.Must(t, err)
		return strings.Contains(lines[0], "would delete 3 stored messages")
	})
	if n := len(fx.Rows()); n != 3 {
		t.Fatalf("%d rows are left without --yes, want 3", n)
	}
	_, err := fx.Store.Streams.PutInForce(t.Context())
	testkit.Must(t, err)
	before := fx.Status().Text()
	says(t, fx, true, "changed output.max_age: 7d -> 1s, which deletes 3 stored messages")
	if after := fx.Status().Text(); !strings.Contains(before, "the streams lack") || strings.Contains(after, "the streams lack") {
		t.Errorf("status must tell of the setting until it is applied, but said\n%s\nand then\n%s", before, after)
	}
	testkit.Eventually(t, "the rows are gone", func() bool { return len(fx.Rows()) == 0 })
	says(t, fx, false, "nothing to apply")
}

func TestApplyHandsTheStreamsMaxAgeToTheWorkers(t *testing.T) {
	t.Parallel()
	fx := joined(t, 0, 1)
	old := outputConfig(t, fx)
	old.MaxAge, old.Metadata = 7*24*time.Hour, nil
	_, err := fx.JS.UpdateStream(t.Context(), old)
	testkit.Must(t, err)
	says(t, fx, false, "changed the output stream's own max_age: 7d -> none")
	if now := outputConfig(t, fx); now.MaxAge != 0 || output.AgeLimit(&now) != old.MaxAge {
		t.Errorf("the stream has max_age %s, and workers trim it at %s; want none, and 7d", now.MaxAge, output.AgeLimit(&now))
	}
}

func TestLowerByteLimitSparesInputAndMarks(t *testing.T) {
	t.Parallel()
	// All rows are of one shard, so the other's mark is the oldest message of the output.
	keys := make([]int, 30)
	fx := joined(t, 50_000, keys...)
	start(t, fx, "max_bytes: 1MB")
	if n, limit := len(fx.Rows()), outputConfig(t, fx).MaxBytes; n != 30 || limit > 0 {
		t.Fatalf("a worker left %d rows and a limit of %d, want 30 and none", n, limit)
	}
	says(t, fx, true, "is refused, and nothing was changed", "lower keep first")

	w := fx.Create(pair + "keep: 1ms").Work(worker.Options{})
	testkit.Eventually(t, "the logs are trimmed", func() bool {
		n, err := fx.Store.Streams.CountDeletedInput(t.Context())
		return err == nil && n == 0
	})
	w.Stop()
	fx.Create(pair + "max_bytes: 1MB")
	_, err := fx.Store.Bucket.PutKey(t.Context(), "reader.k", []byte(`{"version":2}`))
	testkit.Must(t, err)
	says(t, fx, true, "is refused, and nothing was changed", "a reading join has yet to get")
	testkit.Must(t, fx.Store.Bucket.ForgetKey(t.Context(), "reader.k"))
	says(t, fx, false, "would delete the oldest rows and dead letters, about")
	says(t, fx, true, "which deletes the oldest")
	if n, marks := len(fx.Rows()), len(fx.Output("join.j.mark.>")); n < 8 || n > 18 || marks != 2 || outputConfig(t, fx).MaxBytes != 1e6 {
		t.Errorf("%d rows of 50 kB and %d marks are left under a limit of 1 MB", n, marks)
	}
}
