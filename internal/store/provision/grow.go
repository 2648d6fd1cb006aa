package provision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// CheckGrowth returns an error if the account has no room for the logs of a number of shards.
func (s *Streams) CheckGrowth(ctx context.Context, to int) error {
	_, err := s.grown(names.Growth{From: s.join.Spec.Shards, To: to}).planOwn(ctx)
	return err
}

// Grow creates the logs of a growth's new shards, and then stores the growth in the settings.
func (s *Streams) Grow(ctx context.Context, g names.Growth) error {
	grown := s.grown(g)
	p, err := grown.planOwn(ctx)
	if err == nil {
		err = grown.apply(ctx, p)
	}
	for child := g.From; child < g.To && err == nil; child++ {
		err = s.startLogAt(ctx, grown.join.Topology().Log(child), g.First)
	}
	if err != nil {
		return err
	}
	return s.changeSettings(ctx, func(stored *bucket.Settings) error {
		switch stored.Spec.Shards {
		case g.From:
			stored.Version, stored.Spec.Shards, stored.Growths = version.Newest, g.To, append(stored.Growths, g)
		case g.To: // another process has done the same
		default:
			return names.ErrGrown
		}
		return nil
	})
}

// FinishGrowth stores when a growth was finished, unless another process has done so.
func (s *Streams) FinishGrowth(ctx context.Context, g names.Growth) error {
	return s.changeSettings(ctx, func(stored *bucket.Settings) error {
		if i := slices.IndexFunc(stored.Growths, func(h names.Growth) bool { return h.To == g.To && h.Finished.IsZero() }); i >= 0 {
			stored.Growths[i].Finished = g.Finished
		}
		return nil
	})
}

// grown returns the streams of the join as it will be after a growth.
func (s *Streams) grown(g names.Growth) *Streams {
	join := s.join.Sibling(spec.WithShards(s.join.Spec, g.To))
	join.Origins, join.Growths = s.join.Origins, append(slices.Clip(s.join.Growths), g)
	return New(join, s.output, Update)
}

func (s *Streams) planOwn(ctx context.Context) (*plan, error) {
	return s.plan(ctx, s.access, s.ownConfigs(s.join.Origins))
}

// startLogAt makes sure that the next message of an unused log gets a sequence. A log that
// jetjoin has just created starts there already, but one that an operator made does not.
func (s *Streams) startLogAt(ctx context.Context, name string, first uint64) error {
	log := s.join.NATS.Stream(name)
	switch info, err := log.Info(ctx); {
	case err != nil || info.State.FirstSeq == first:
		return err
	case info.State.Msgs > 0 || info.State.FirstSeq > first:
		return fmt.Errorf("stream %s has been written to before its shard exists: stop the producers that hash by the new number of shards, "+
			"save any of its %d messages that you need, and delete it", name, info.State.Msgs)
	}
	return log.Purge(ctx, jetstream.WithPurgeSequence(first))
}

// withFirstSequences has the config of each child's log start where its growth says.
func withFirstSequences(topology names.Topology, configs []jetstream.StreamConfig) []jetstream.StreamConfig {
	first := map[string]uint64{}
	for shard, log := range topology.Logs() {
		_, g, _ := topology.Parent(shard)
		first[log] = g.First
	}
	for i := range configs {
		configs[i].FirstSeq = first[configs[i].Name]
	}
	return configs
}

// changeSettings reads the stored settings, changes them and stores them, and starts again
// if another process has stored settings meanwhile.
func (s *Streams) changeSettings(ctx context.Context, change func(*bucket.Settings) error) error {
	for {
		e, err := s.join.Bucket.Key(ctx, names.SettingsKey)
		if err != nil {
			return err
		}
		stored, err := bucket.DecodeSettings(s.join.Spec.Name, e.Data)
		if err != nil {
			return err
		}
		if err := change(stored); err != nil {
			return err
		}
		data, err := json.Marshal(stored)
		if err != nil {
			return err
		}
		if err := s.join.Bucket.SwapKey(ctx, names.SettingsKey, e.Seq, data); !errors.Is(err, natsx.ErrConflict) {
			return err
		}
	}
}
