package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// tries is how many times a cut is attempted, if the running join keeps deleting what the cut
// needs.
const tries = 20

// copier takes one backup.
type copier struct {
	store    *store.Store
	dir      *os.Root
	progress *term.Progress
	manifest manifest
	// coldFiles has a coldFile, by its name, for each that any try has copied.
	coldFiles sync.Map
}

// Take copies a join to a directory that is new or empty, and verifies the copy. It
// needs no worker, and stops none. After a failure the directory is empty.
func Take(ctx context.Context, s *store.Store, path string, progress io.Writer) (_ *Backup, err error) {
	dir, err := claim(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, sweep(dir, nil), dir.Close())
		}
	}()
	c := &copier{store: s, dir: dir, manifest: manifest{Join: s.Spec.Name}}
	if err := c.copyThroughGrowth(ctx, progress); err != nil {
		return nil, err
	}
	b, err := verify(ctx, dir, &c.manifest)
	if err != nil {
		return nil, fmt.Errorf("the copy could not be restored, so no backup was made: %w", err)
	}
	return b, seal(dir, &c.manifest)
}

func (c *copier) copy(ctx context.Context, progress io.Writer) error {
	total, err := c.survey(ctx)
	if err != nil {
		return err
	}
	c.progress = term.StartProgress(progress, "copying "+c.manifest.Join, total)
	defer c.progress.Finish()
	for range tries {
		moment := &cut{copier: c}
		if err = moment.takeBesideGrowth(ctx); err == nil {
			return moment.addHistory(ctx)
		} else if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return fmt.Errorf("%w, %d times: raise keep, and let any worker retry end", err, tries)
}

// survey notes the streams' configs, and returns how many messages there are to copy.
func (c *copier) survey(ctx context.Context) (messages uint64, _ error) {
	m, name := &c.manifest, c.manifest.Join
	configs := map[string]*jetstream.StreamConfig{names.KVStream(name): &m.Bucket, names.ObjectStream(name): &m.Objects, names.OutStream(name): &m.Output.Config}
	inputs := c.store.Streams.InputStreams()
	m.Inputs = make([]stream, len(inputs))
	for i, input := range inputs {
		configs[input] = &m.Inputs[i].Config
	}
	for stream, config := range configs {
		info, err := c.store.NATS.Stream(stream).Info(ctx)
		if err != nil {
			return 0, err
		}
		*config, messages = info.Config, messages+info.State.Msgs
		maps.DeleteFunc(config.Metadata, func(key, _ string) bool { return strings.HasPrefix(key, "_nats.") }) // these keys describe the server that is being copied from
	}
	return messages, nil
}

// each calls do for every number from 0 to n-1, a few at a time.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
