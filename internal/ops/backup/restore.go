package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Options say how a backup is restored.
type Options struct {
	// Replicas, unless zero, replaces the number of replicas of every stream.
	Replicas int
	Progress io.Writer
}

// restorer holds the state of one restore of a backup.
type restorer struct {
	*Backup
	to       *store.Restoration
	replicas int
	progress *term.Progress
	// unplaced are the streams whose placement no servers of this cluster meet.
	unplaced []string
}

// Restore recreates the join on a server that has no part of it. If Restore fails, it removes what it has
// created. It returns a warning for each thing outside the backup that the join needs and would not find.
func (b *Backup) Restore(ctx context.Context, js jetstream.JetStream, options Options) (warnings []string, err error) {
	r := &restorer{Backup: b, replicas: options.Replicas}
	err = r.place(b.manifest.Bucket, func(config jetstream.StreamConfig) (err error) {
		r.to, err = store.BeginRestore(ctx, js, b.join, config)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.progress = term.StartProgress(options.Progress, "restoring "+b.join.Name, b.messages())
	defer r.progress.Finish()
	if err = r.putBack(ctx); err == nil {
		warnings, err = r.checkOutside(ctx)
	}
	if err == nil {
		err = r.to.Finish(ctx, b.manifest.Keys)
	}
	if err != nil {
		return nil, r.to.Abandon(ctx, err)
	}
	if len(r.unplaced) > 0 {
		warnings = append(warnings, fmt.Sprintf("no servers of this cluster meet the placement of %s, which were restored without it: "+
			"if they must be on certain servers, give them a placement with nats stream edit", strings.Join(r.unplaced, ", ")))
	}
	return warnings, nil
}

// place calls create with a stream's config, adapted to this cluster. The config's placement names servers of
// the cluster that was backed up, so if this cluster cannot meet it, place tries again without the placement.
func (r *restorer) place(config jetstream.StreamConfig, create func(jetstream.StreamConfig) error) error {
	config = provision.Mended(r.join.Name, config)
	config.Replicas = cmp.Or(r.replicas, config.Replicas)
	err := create(config)
	if config.Placement == nil || !natsx.IsUnplaced(err) {
		return err
	}
	config.Placement, r.unplaced = nil, append(r.unplaced, config.Name)
	return create(config)
}

func (r *restorer) putBack(ctx context.Context) error {
	if err := r.place(r.manifest.Objects, func(config jetstream.StreamConfig) error { return r.to.Create(ctx, config) }); err != nil {
		return err
	}
	for _, s := range r.manifest.streams() {
		if err := r.putStream(ctx, s); err != nil {
			return err
		}
	}
	for n, s := range r.manifest.Snapshots {
		if err := r.putSnapshot(ctx, n, s); err != nil {
			return err
		}
		// The hash covers sequences and stored times, so this shows that the server has kept them.
		if _, err := checkShard(ctx, replay.In(r.to.Store, n)); err != nil {
			return err
		}
	}
	return nil
}

func (r *restorer) putStream(ctx context.Context, s stream) error {
	// A stream that from.create made outlasts its join while another reads it.
	if name := s.Config.Name; names.IsFromStream(r.join.Name, name) {
		if _, err := r.to.NATS.Stream(name).Info(ctx); !errors.Is(err, natsx.ErrNoStream) {
			return err
		}
	}
	return r.place(s.Config, func(config jetstream.StreamConfig) error {
		if s.Config = config; !r.to.NATS.TakesArchives() {
			return r.putAsFiles(ctx, s)
		}
		return r.to.Load(ctx, config, func(w io.Writer) error { return r.writeArchive(w, s) })
	})
}

// writeArchive writes a stream as nats-server 2.15 backs one up.
func (r *restorer) writeArchive(w io.Writer, s stream) error {
	state, err := json.Marshal(map[string]uint64{"first_seq": s.First, "last_seq": s.Last})
	if err != nil {
		return err
	}
	return compress(w, func(w io.Writer) error {
		out := archive.NewWriter(w)
		if err := out.WriteHeader(&archive.Header{Name: "state.json", PayloadSize: int64(len(state))}); err != nil {
			return err
		}
		if _, err := out.Write(state); err != nil {
			return err
		}
		for e, err := range s.scan(r.dir, s.First, s.Last) {
			if err == nil {
				err = writeMessage(out, e)
			}
			if err != nil {
				return err
			}
			r.progress.Step()
		}
		return out.WriteHeader(&archive.Header{}) // which ends it
	})
}

func (r *restorer) putSnapshot(ctx context.Context, n int, s snapshot) error {
	if s.Name == "" {
		return nil
	}
	for _, f := range s.Cold {
		if err := r.putFile(ctx, n, f); err != nil {
			return err
		}
	}
	return r.to.Shard(n).PutSnapshot(ctx, s.Name, func(w io.Writer) error {
		return s.File.read(r.dir, func(from io.Reader) error {
			_, err := io.Copy(w, from)
			return err
		})
	})
}
