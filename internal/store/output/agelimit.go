package output

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ageKey is the key in the output stream's metadata that holds the applied output.max_age. Workers enforce
// that age by trimming. The stream's own max_age would not do: it would delete unread rows, and at a server's
// restart the marks too. The age is not kept in the join's bucket either, because a bucket cannot be written
// while the storage is full.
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

// WithAgeLimit returns the config of an output stream that workers trim at an age, and the server never.
func WithAgeLimit(config jetstream.StreamConfig, age time.Duration) jetstream.StreamConfig {
	config.MaxAge, config.Metadata = 0, WithMetadata(config.Metadata, ageKey, AgeText(age))
	return config
}

// WithMetadata returns a copy of a stream's metadata with one entry set. It does not change the map
// that it is given, which copies of a config share.
func WithMetadata(metadata map[string]string, key, value string) map[string]string {
	with := map[string]string{}
	maps.Copy(with, metadata)
	with[key] = value
	return with
}

// CheckAgeLimit returns an error if the output stream has a server-side max_age, unless this process is
// allowed to remove that setting.
func (s *Stream) CheckAgeLimit(ctx context.Context) error {
	if s.mayUpdate {
		return nil
	}
	out, err := s.stream.Info(ctx)
	if natsx.IsTransient(err) {
		return nil // trimming meets it again, and says so
	} else if err != nil {
		return err
	}
	return s.dropMaxAge(ctx, out.Config)
}

// dropMaxAge removes the server-side max_age from the output stream, if it has one, and leaves the age limit
// in the stream's metadata for the workers to enforce.
func (s *Stream) dropMaxAge(ctx context.Context, out jetstream.StreamConfig) error {
	if out.MaxAge == 0 {
		return nil
	}
	if !s.mayUpdate {
		return fmt.Errorf("stream %s has max_age: %s, which deletes unread rows, and at a server's restart the shards' progress: "+
			"run worker apply -c FILE, or set max_age to 0 and the metadata %s to %s", out.Name, AgeText(out.MaxAge), ageKey, AgeText(AgeLimit(&out)))
	}
	if err := s.join.NATS.UpdateStream(ctx, WithAgeLimit(out, AgeLimit(&out))); err != nil {
		return fmt.Errorf("taking max_age off stream %s: %w", out.Name, s.join.NATS.Explain(err))
	}
	return nil
}

// AgeText words an age limit for a message or for the stream's metadata.
func AgeText(age time.Duration) string {
	if age == 0 {
		return "none"
	}
	return spec.DurationText(age)
}
