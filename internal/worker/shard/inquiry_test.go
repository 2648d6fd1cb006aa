package shard_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/spill/budget"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// inquired is a shard that has one owner, and never another.
type inquired struct {
	*testkit.Fixture
	config         shard.Config
	spillDir       string
	stopCommitting func()
	held           atomic.Int64 // at the last reading
}

func newInquired(t *testing.T) *inquired {
	s := &inquired{Fixture: testkit.New(t, "{name: j, shards: 1, key: id, timeout: 1h, retries: 0, sources: {a: {}, b: {}}}")}
	logger := slog.New(slog.DiscardHandler)
	s.config = shard.Config{
		Shard: shard.In(s.Store, 0), Committer: worker.NewCommitter(s.Store, logger, nil),
		MaxMessage: s.Store.MaxMessage(), Logger: logger, Inquiries: shard.NewInquiries(),
	}
	s.spillDir = t.TempDir()
	s.config.Resources = spill.NewResources(spill.Limits{Dir: s.spillDir})
	s.config.Resources.Budget = budget.New(64 << 10)
	committing, cancel := context.WithCancel(t.Context())
	var committer, owner sync.WaitGroup
	committer.Go(func() { s.config.Committer.Run(committing) })
	owner.Go(func() { _ = shard.Own(t.Context(), nil, s.config) })
	s.stopCommitting = func() { cancel(); committer.Wait() }
	t.Cleanup(func() { s.stopCommitting(); owner.Wait() })
	s.Publish("a", `{"id":1}`)
	testkit.Eventually(t, "the record is seen", func() bool { return s.inquire(t, testkit.Patience) == nil && s.held.Load() == 1 })
	return s
}

func (s *inquired) inquire(t *testing.T, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return s.config.Inquire(ctx, s.config.Inquiries, func(op operator.Operator, _ shardlog.Cursors, _ time.Time) { s.held.Store(int64(op.Stats().Held)) })
}

func TestAnOwnerThatHasUnknowinglyLostItsShardGivesNoAnswer(t *testing.T) {
	t.Parallel()
	s := newInquired(t)
	m, seq, err := s.config.Storage.Mark(t.Context())
	testkit.Must(t, err)
	m.Epoch, m.Owner, m.Commit = m.Epoch+1, "successor", 0
	_, err = worker.NewCommitter(s.Store, s.config.Logger, nil).Claim(t.Context(), 0, seq, m)
	testkit.Must(t, err)
	// The owner may have found out and left, in which case nobody takes the inquiry.
	if err := s.inquire(t, 2*time.Second); !errors.Is(err, commit.ErrFenced) && !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsNotCommittedGivesNoAnswer(t *testing.T) {
	t.Parallel()
	s := newInquired(t)
	s.stopCommitting()
	s.Publish("a", `{"id":2}`)
	testkit.Eventually(t, "the owner has read the second record", func() bool {
		err := s.inquire(t, 100*time.Millisecond)
		if err == nil && s.held.Load() == 2 {
			t.Fatal("an inquiry has seen a record that is not committed")
		}
		return s.held.Load() == 2
	})
}

func TestColdStateIsFoundAndASpoiltDiskGivesNoAnswer(t *testing.T) {
	t.Parallel()
	const last = 1000
	s := newInquired(t)
	var records []string
	for id := 2; id <= last; id++ {
		records = append(records, fmt.Sprintf(`{"id":%d,"pad":%q}`, id, strings.Repeat("x", 2000)))
	}
	s.Publish("a", records...)
	s.AwaitIn(last)
	find := func(from, to int) (found int, err error) {
		var n atomic.Int64
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience/4) // an owner that has left takes no inquiry
		defer cancel()
		err = s.config.Inquire(ctx, s.config.Inquiries, func(op operator.Operator, _ shardlog.Cursors, _ time.Time) {
			for id := from; id <= to; id++ {
				for range form.HeldOf(op, []string{fmt.Sprint(id)}) {
					n.Add(1)
				}
			}
		})
		return int(n.Load()), err
	}
	if found, err := find(1, 10); found != 10 || err != nil || s.config.Resources.Dir.Used() == 0 {
		t.Fatalf("found %d of 10 records, with %d bytes on disk: %v", found, s.config.Resources.Dir.Used(), err)
	}
	_ = filepath.WalkDir(s.spillDir, func(path string, _ fs.DirEntry, _ error) error {
		_ = os.Truncate(path, 0) // which fails for a folder, and for a file that a merge has just deleted
		return nil
	})
	if found, err := find(1, last); found != last && err == nil {
		t.Errorf("an inquiry that found %d of %d records has counted", found, last)
	}
}
