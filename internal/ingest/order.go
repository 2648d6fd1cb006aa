package ingest

import (
	"context"
	"io"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/ingest/decode"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// outOfOrder returns those of some regular files that need sorting.
func (m *Merger) outOfOrder(ctx context.Context, files []*file) ([]*file, error) {
	m.report.progress.start("checking the order", unread(files, nil))
	defer m.report.progress.finish()
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		checks.Go(func() error {
			f.sorted = !f.looksInOrder(ctx) && !f.inOrder(ctx)
			return ctx.Err()
		})
	}
	err := checks.Wait()
	return slices.DeleteFunc(files, func(f *file) bool { return !f.sorted }), err
}

// inOrder reads a file by itself, up to the first record that is out of order.
// What cannot be read is left for the real reading to report.
func (f *file) inOrder(ctx context.Context) bool {
	again := &file{File: f.File, name: f.name, rows: f.rows, regular: true, config: f.config, report: f.report.muted()}
	newest := int64(undated)
	for err := again.start(f.fromStart()); err == nil && again.hasHead && ctx.Err() == nil; err = again.advance() {
		if again.time != undated && again.time < newest {
			return false
		}
		newest = max(newest, again.time)
	}
	return true
}

// plainPath is a field of the body that needs no escape, with its last name.
var plainPath = regexp.MustCompile(`^(?:[\w@-]+\.)*([\w@-]+)$`)

// looksInOrder is a quick proof that a JSON file is in order, which may fail for one that is.
// If all that might be a record's time is in order, then so are the records' times.
func (f *file) looksInOrder(ctx context.Context) bool {
	source := f.settings()
	path := plainPath.FindStringSubmatch(source.Time)
	if path == nil || f.byArrival() || !f.plain || f.untyped || spec.Computes(source, source.Time) {
		return false
	}
	// The file's reader has checked both.
	var times eventtime.Parser
	times.Format, _ = eventtime.ParseFormat(source.TimeFormat)
	times.Zone, _ = eventtime.LoadZone(source.TimeZone)
	newest := int64(undated)
	return decode.Skim(io.TeeReader(f.fromStart(), f.report.progress), source.Encoding, path[1], func(text []byte) bool {
		t, err := times.Parse(text, f.reader.Now, version.Newest)
		if err != nil {
			return true
		}
		previous := newest
		newest = t.UnixNano()
		return previous <= newest && ctx.Err() == nil
	})
}
