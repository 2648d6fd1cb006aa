package store

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ageKey, in the output stream's metadata, holds the output.max_age that has been applied.
// The stream's own max_age will not do: it spares no unread row, and at a restart no mark.
// Nor will a key of the bucket, which cannot be changed while the storage is full.
const ageKey = "jetjoin.max_age"

// AgeLimit returns how long a stream's messages are kept, by workers or else by the server.
// Zero means for ever.
func AgeLimit(config *jetstream.StreamConfig) time.Duration {
	text := config.Metadata[ageKey]
	if age, err := spec.ParseDuration(text); err == nil && age > 0 {
		return age
	}
	return config.MaxAge
}

// withAgeLimit returns the config of an output stream that workers trim at an age, and the server never.
func withAgeLimit(config jetstream.StreamConfig, age time.Duration) jetstream.StreamConfig {
	config.MaxAge, config.Metadata = 0, withEntry(config.Metadata, ageKey, ageText(age))
	return config
}

// withEntry leaves the map that it is given as it is, since copies of a config share it.
func withEntry(metadata map[string]string, key, value string) map[string]string {
	with := map[string]string{}
	maps.Copy(with, metadata)
	with[key] = value
	return with
}

// CheckAgeLimit refuses an output stream that has a max_age, if this store may not take it off.
func (s *Store) CheckAgeLimit(ctx context.Context) error {
	if s.access >= Update {
		return nil
	}
	out, err := s.Info(ctx, names.OutStream(s.Spec.Name))
	if IsTransient(err) {
		return nil // trimming meets it again, and says so
	} else if err != nil {
		return err
	}
	return s.dropMaxAge(ctx, out.Config)
}

// dropMaxAge hands the output stream's max_age over to the workers, if it has one.
func (s *Store) dropMaxAge(ctx context.Context, out jetstream.StreamConfig) error {
	if out.MaxAge == 0 {
		return nil
	}
	if s.access < Update {
		return fmt.Errorf("stream %s has max_age: %s, which deletes unread rows, and at a server's restart the shards' progress: "+
			"run worker apply -c FILE, or set max_age to 0 and the metadata %s to %s", out.Name, ageText(out.MaxAge), ageKey, ageText(AgeLimit(&out)))
	}
	if _, err := s.JS.UpdateStream(ctx, withAgeLimit(out, AgeLimit(&out))); err != nil {
		return fmt.Errorf("taking max_age off stream %s: %w", out.Name, s.Explain(err))
	}
	return nil
}
