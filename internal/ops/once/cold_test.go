package once_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// watchedRows takes rows, and notes the most that was on the disk meanwhile.
type watchedRows struct {
	bytes.Buffer
	dir    *disk.Dir
	onDisk int64
}

func (w *watchedRows) Write(p []byte) (int, error) {
	w.onDisk = max(w.onDisk, w.dir.Used())
	return w.Buffer.Write(p)
}

// runWithin joins the files a and b, which have the same keys in opposite orders.
func runWithin(t *testing.T, joinFile string, limits spill.Limits) (*watchedRows, error) {
	t.Helper()
	const keys = 4000
	var a, b []byte
	for id := range keys {
		a = fmt.Appendf(a, "{\"id\":%d,\"pad\":\"%0100d\"}\n", id, id)
		b = fmt.Appendf(b, "{\"id\":%d,\"pad\":\"%0100d\"}\n", keys-1-id, id)
	}
	files := []ingest.File{{Source: "a", Path: filepath.Join(t.TempDir(), "a.jsonl")}, {Source: "b", Path: filepath.Join(t.TempDir(), "b.jsonl")}}
	testkit.Must(t, errors.Join(os.WriteFile(files[0].Path, a, 0o600), os.WriteFile(files[1].Path, b, 0o600)))
	join := testkit.Spec(t, joinFile)
	input, err := ingest.Open(t.Context(), ingest.Config{Spec: join, Files: files, Trial: true, Messages: t.Output()})
	testkit.Must(t, err)
	defer input.Close()
	rows := &watchedRows{dir: spill.Shared(limits).Dir}
	_, err = once.Run(t.Context(), once.Config{Spec: join, Input: input, Rows: rows, Limits: limits})
	return rows, err
}

var joinsThatSpill = map[string]string{
	"one":   "{name: j, key: id, sources: {a: {}, b: {}}}",
	"all":   "{name: j, key: id, match: all, sources: {a: {}, b: {}}}",
	"table": "{name: j, sources: {a: {}}, tables: {b: {key: id, by: id}}}",
	"view":  "{name: j, tables: {a: {key: id}, b: {key: id, by: id}}}",
}

func TestSpillingChangesNoRowAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	for name, joinFile := range joinsThatSpill {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			want, err := runWithin(t, joinFile, spill.Limits{Memory: 1e9, Dir: dir})
			testkit.Must(t, err)
			got, err := runWithin(t, joinFile, spill.Limits{Memory: 1e6, Dir: dir})
			testkit.Must(t, err)
			if want.onDisk > 0 || got.onDisk == 0 {
				t.Errorf("%d bytes were on disk with much memory, and %d with little", want.onDisk, got.onDisk)
			}
			if n := strings.Count(got.String(), "\n"); n != 4000 || got.String() != want.String() {
				t.Errorf("little memory gave %d rows, which are not those of much memory", n)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%s was left behind", left[0].Name())
			}
		})
	}
}

func TestAFailedDiskEndsTheRunBeforeAWrongRow(t *testing.T) {
	t.Parallel()
	for name, joinFile := range joinsThatSpill {
		want, err := runWithin(t, joinFile, spill.Limits{Memory: 1e9})
		testkit.Must(t, err)
		got, err := runWithin(t, joinFile, spill.Limits{Memory: 1e6, Dir: os.DevNull})
		if _, ofDisk := errors.AsType[*disk.Error](err); !ofDisk || !strings.HasPrefix(want.String(), got.String()) {
			t.Errorf("%s: got %v after the rows %.200s", name, err, got)
		}
	}
}
