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

// outOfOrder returns the files that need sorting, among the given regular files.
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

// inOrder reports whether a file's records are in time order. It reads the file separately, up to
// the first record that is out of order, and leaves any errors for the real reading to report.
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

// plainPath matches a dotted path in the body that needs no escapes, and captures the path's last
// name.
var plainPath = regexp.MustCompile(`^(?:[\w@-]+\.)*([\w@-]+)$`)

// looksInOrder is a quick check that a JSON file is in time order. True is certain, but false is
// not. It skims every value that might be a record's time: if all of those values are in order, so
// are the records' times.
func (f *file) looksInOrder(ctx context.Context) bool {
	source := f.settings()
	path := plainPath.FindStringSubmatch(source.Time)
	if path == nil || f.byArrival() || !f.plain || f.untyped || spec.Computes(source, source.Time) {
		return false
	}
	// The file's reader has already checked the format and the zone.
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
