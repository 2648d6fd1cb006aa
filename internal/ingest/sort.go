package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Sort makes Next return a timed join's records in the order of their times, whatever their order
// in the files. Records with the same time keep their order, and so do a table's changes. Call Sort
// before Next, if at all.
//
// A file that is already in order is only checked, and then streamed. Any other file, and any pipe,
// is read to its end first. Standard input is sorted only in a trial run.
func (m *Merger) Sort(ctx context.Context) error {
	var regular, pipes []*file
	for _, f := range m.files {
		switch {
		case !f.sortable():
		case f.regular:
			regular = append(regular, f)
		default:
			pipes = append(pipes, f)
		}
	}
	regular, err := m.outOfOrder(ctx, regular)
	if err != nil || len(regular)+len(pipes) == 0 {
		return err
	}
	defer m.report.progress.finish()
	if len(pipes) == 0 {
		m.report.progress.start("sorting", unread(regular, nil))
	} else {
		if !m.config.Trial {
			m.report.say(fmt.Sprintf("%s is read to its end and sorted before anything is sent: --no-sort sends records as they come", pipes[0].name))
		}
		m.report.progress.show("sorting", unknown)
	}

	m.sorter = startSorter(ctx, chunkPieces, scratchDir(m.config.SpillDir))
	// Each pipe has a reader, since one program may be writing to several.
	readers, ctx := errgroup.WithContext(ctx)
	for _, files := range append(slices.Collect(slices.Chunk(pipes, 1)), regular) {
		readers.Go(func() error { return await(ctx, func() error { return m.drain(files) }) })
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	m.sorter.seal()
	return m.advanceSorted()
}

func (f *file) sortable() bool {
	field := f.settings().Time
	if !f.hasHead || field == "" && !f.byArrival() || f.isTable() {
		return false
	}
	// A file that is to be published cannot be sorted by a time outside the body, such as $time.
	return f.config.Trial || f.Path != Stdin && f.Path != "/dev/stdin" && !strings.HasPrefix(field, "$")
}

// drain gives the sorter all that is left of some files.
func (m *Merger) drain(files []*file) (err error) {
	var data []byte
	for _, f := range files {
		for f.sorted, f.subject = true, f.head.Subject; f.hasHead && err == nil; {
			data = appendRecord(data[:0], &f.head, f.subject)
			if err = m.sorter.add(f.place, entry{f.time, f.line, data}); err == nil {
				err = f.advance()
			}
		}
	}
	return err
}

// advanceSorted makes the sorter's next record the head of the file that it came from. Only one
// sorted file has a head at a time.
func (m *Merger) advanceSorted() error {
	place, e, err := m.sorter.next()
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	m.report.progress.add(len(e.data))
	f := m.files[place]
	f.hasHead, f.head, f.found, f.line, f.time = true, readRecord(e.data, f.Source, f.subject), nil, e.line, e.time
	return nil
}
