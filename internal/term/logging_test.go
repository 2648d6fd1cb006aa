package term_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

type line struct {
	Message string `json:"msg"`
	Skipped int    `json:"similar_skipped"`
}

func expectLines(t *testing.T, log []byte, want []line) {
	t.Helper()
	var got []line
	for text := range bytes.Lines(log) {
		var l line
		testkit.Must(t, json.Unmarshal(text, &l))
		got = append(got, l)
	}
	if !slices.Equal(got, want) {
		t.Errorf("logged %v, want %v", got, want)
	}
}

func times(n int, message string) []line { return slices.Repeat([]line{{Message: message}}, n) }

func TestAFileGetsJSON(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	term.Logger(file).Info("hello")
	testkit.Must(t, file.Close())

	log, err := os.ReadFile(file.Name())
	testkit.Must(t, err)
	expectLines(t, log, times(1, "hello"))
}

func TestThrottleSaysHowManyItSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		logger := term.Throttle(term.Logger(&log))
		for shard := range 100 {
			logger.With("shard", shard).WithGroup("record").Warn("bad")
		}
		time.Sleep(29 * time.Second)
		logger.Warn("bad")
		time.Sleep(time.Second)
		logger.Warn("bad")
		logger.Warn("bad")
		expectLines(t, log.Bytes(), append(times(5, "bad"), line{"bad", 96}, line{"bad", 0}))
	})
}

func TestAFloodHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		logger := term.Throttle(term.Logger(&log))
		for range 10 {
			logger.Warn("flood")
		}
		logger.Warn("another warning")
		for range 10 {
			logger.Error("shard stopped")
		}
		expectLines(t, log.Bytes(), slices.Concat(times(5, "flood"), times(1, "another warning"), times(10, "shard stopped")))
	})
}

func TestAFloodOfBadRecordsDoesNotFloodTheLog(t *testing.T) {
	const records = 1000
	fx := testkit.New(t, "{name: flood, shards: 2, key: id, sources: {a: {}, b: {}}}")
	for i := range records {
		_, err := fx.JS.PublishAsync(subjects.In("flood", i%2, "a"), []byte("not JSON"))
		testkit.Must(t, err)
	}
	w := fx.Work(worker.Options{Logger: slog.New(slog.NewJSONHandler(fx.Log, nil))})
	fx.AwaitSettled(records)
	w.Stop()

	log := fx.Log.String()
	if !strings.Contains(log, `"reason":"invalid"`) {
		t.Error("the log does not mention the bad records")
	}
	if n := strings.Count(log, "\n"); n > 30 {
		t.Errorf("%d bad records made %d lines", records, n)
	}
}
