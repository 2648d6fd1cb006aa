package replay_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
)

// memory is a shard's [replay.Storage] in memory.
type memory struct {
	log      []shardlog.Entry
	mark     *mark.Mark
	snapshot []byte
}

func (m *memory) Mark(context.Context) (*mark.Mark, uint64, error) { return m.mark, 1, nil }

func (m *memory) NextBundle(context.Context, shardlog.Kind, uint64) (shardlog.Entry, error) {
	return shardlog.Entry{}, natsx.ErrNotFound
}

func (m *memory) State(context.Context) (bucket.ShardState, error) { return bucket.ShardState{}, nil }

func (m *memory) Bounds(context.Context) (natsx.Bounds, error) {
	return natsx.Bounds{First: m.log[0].Seq, Last: m.log[len(m.log)-1].Seq}, nil
}

func (m *memory) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return m.log[slices.IndexFunc(m.log, func(e shardlog.Entry) bool { return e.Seq >= seq })], nil
}

func (m *memory) Scan(_ context.Context, from, to uint64) replay.Entries {
	return func(yield func(*shardlog.Entry, error) bool) {
		for _, e := range m.log {
			if from <= e.Seq && e.Seq <= to && !yield(&e, nil) {
				return
			}
		}
	}
}

func (m *memory) GetSnapshot(_ context.Context, _ string, read func(io.Reader) error) error {
	return read(bytes.NewReader(m.snapshot))
}

func (m *memory) ChunkSize() int64 { return 1 << 10 }

func (m *memory) GetChunk(context.Context, string, int) ([]byte, error) {
	return nil, natsx.ErrNotFound
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// committedShard has five entries, with a snapshot after the second and a mark after the
// last. They make two rows, and leave one record waiting.
func committedShard(t *testing.T) (replay.Shard, *memory) {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nsources: {a: , b: }"))
	must(t, err)
	m := &memory{mark: mark.Blank(join)}
	for i, source := range []string{"a", "a", "b", "b", "a"} {
		m.log = append(m.log, shardlog.Entry{
			Seq: uint64(i + 1), Stamp: time.Unix(1e9, int64(i)), Subject: names.In("j", 0, source), Data: fmt.Appendf(nil, `{"id":%d}`, i%2),
		})
	}
	m.log[4].Data = []byte(`{"id":2}`)
	shard := replay.Shard{Spec: join, Storage: m}
	player, _, err := shard.Restore(t.Context(), m.mark, replay.Hooks{})
	must(t, err)
	defer player.Close()
	for _, e := range m.log {
		must(t, player.Play(&e))
		if m.mark.Position = player.At; e.Seq == 2 {
			var snapshot bytes.Buffer
			capture, err := player.Capture("s", m.mark)
			must(t, err)
			must(t, capture.Write(&snapshot))
			capture.Release(true)
			m.snapshot, m.mark.Snapshot = snapshot.Bytes(), mark.Snapshot{Name: "s", Seq: 2}
		}
	}
	return shard, m
}

func TestReplayReachesTheMarkOrNamesTheDamage(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*memory)
		damage string
	}{
		"nothing changed":                {func(*memory) {}, ""},
		"a log trimmed to its snapshot":  {func(m *memory) { m.log = m.log[2:] }, ""},
		"a bad snapshot and a whole log": {func(m *memory) { m.snapshot = nil }, ""},
		"a bad snapshot and a short log": {func(m *memory) { m.snapshot, m.log = nil, m.log[2:] }, "snapshot s is corrupt"},
		"a gap":                          {func(m *memory) { m.log = slices.Delete(m.log, 2, 4) }, "2 entries, 3 to 4, were deleted"},
		"a lost end":                     {func(m *memory) { m.log = m.log[:4] }, "the log is shorter than its mark"},
		"another entry at the end":       {func(m *memory) { m.log[4].Stamp = time.Unix(2e9, 0) }, "the log is shorter than its mark"},
		"a changed record":               {func(m *memory) { m.log[2].Data = []byte(`{"id":9}`) }, "does not give the decisions that were committed"},
	} {
		t.Run(name, func(t *testing.T) {
			shard, m := committedShard(t)
			c.change(m)
			held := 0
			_, err := shard.Inspect(t.Context(), func(_ *mark.Mark, op operator.Operator) error {
				held = op.Stats().Held
				return nil
			})
			switch {
			case c.damage == "" && (err != nil || held != 1):
				t.Errorf("want one waiting record and no error, got %v", err)
			case c.damage != "" && (!replay.IsDamage(err) || !strings.Contains(err.Error(), c.damage)):
				t.Errorf("want damage with %q, got %v", c.damage, err)
			}
		})
	}
}

func TestPlayRemainsPassesGaps(t *testing.T) {
	shard, m := committedShard(t)
	m.log = slices.Delete(m.log, 2, 3)
	player, err := shard.PlayRemains(t.Context(), m.mark, m.mark.Seq)
	must(t, err)
	defer player.Close()
	if held := player.Operator.Stats().Held; player.At.Seq != 5 || held != 2 {
		t.Errorf("got to entry %d with %d waiting records, want 5 and 2", player.At.Seq, held)
	}
}

func TestHookStopsALoopWithoutAnError(t *testing.T) {
	_, m := committedShard(t)
	records := 0
	loop := replay.Loop{
		OnEvent: func(event *shardlog.Event) {
			if event.Kind == shardlog.Arrived {
				records++
			}
		},
		AfterEntry: func(*shardlog.Entry) error { return replay.ErrStop },
	}
	if err := loop.Run(m.Scan(t.Context(), 1, 5)); err != nil || records != 1 {
		t.Errorf("got %d records and %v, want 1 and no error", records, err)
	}
}
