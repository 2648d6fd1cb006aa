package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// shareDescriptors takes the descriptors that the file lacks from the stored settings.
// With Update it stores the file's own, for those who have no .proto file.
func (s *Store) shareDescriptors(ctx context.Context, stored *bucket.Settings) error {
	whole, err := spec.WithDescriptors(s.Spec, stored.Spec)
	if err != nil {
		return err
	}
	if s.Spec = whole; s.access < Update || spec.WithProtosOf(stored.Spec, whole) == stored.Spec {
		return nil
	}
	e, err := s.Key(ctx, names.SettingsKey)
	if err != nil {
		return err
	}
	updated := *stored
	updated.Spec = spec.WithProtosOf(stored.Spec, whole)
	data, err := json.Marshal(updated)
	if err != nil {
		return err
	}
	if err = s.SwapKey(ctx, names.SettingsKey, e.Seq, data); errors.Is(err, ErrConflict) {
		return nil // a worker that started at the same moment has stored its own
	}
	return err
}
