package provision

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/version"
)

// PutInForce stores this file's settings as the join's, and reports whether that changed them.
//
// replicas, max_bytes and output.max_age are stored as the output stream has them. A file may ask
// for values that have not been applied because they would delete rows, and a restore from the
// stored settings must not apply them either.
func (s *Streams) PutInForce(ctx context.Context) (changed bool, _ error) {
	e, err := s.join.Bucket.Key(ctx, names.SettingsKey)
	if err != nil {
		return false, err
	}
	stored, err := bucket.DecodeSettings(s.join.Spec.Name, e.Data)
	if err != nil {
		return false, err
	}
	if err := s.join.Spec.CheckChange(stored.Spec); err != nil {
		return false, err // the join has been made anew under this worker
	}
	if stored.Spec.Shards != s.join.Spec.Shards {
		return false, natsx.ErrConflict // the worker is about to start again with the new number
	}
	if stored.Spec, err = s.AsApplied(ctx, s.join.Spec); err != nil {
		return false, err
	}
	stored.Version, stored.File = version.Newest, ""
	if file := spec.Fingerprint(s.join.Spec); file != stored.Fingerprint() {
		stored.File = file
	}
	data, err := json.Marshal(stored)
	if err != nil || bytes.Equal(data, e.Data) {
		return false, err
	}
	return true, s.join.Bucket.SwapKey(ctx, names.SettingsKey, e.Seq, data)
}

// AsApplied returns a copy of wanted in which output.max_age, and replicas and max_bytes if they are set, have
// the values that the output stream really has.
func (s *Streams) AsApplied(ctx context.Context, wanted *spec.Spec) (*spec.Spec, error) {
	out, err := s.join.NATS.Stream(names.OutStream(s.join.Spec.Name)).Info(ctx)
	if err != nil {
		return nil, err
	}
	join := *wanted
	join.Output.MaxAge = output.AgeLimit(&out.Config)
	if join.Replicas > 0 {
		join.Replicas = out.Config.Replicas
	}
	if join.MaxBytes > 0 {
		join.MaxBytes = max(out.Config.MaxBytes, 0)
	}
	return &join, nil
}

// shareDescriptors takes from the stored settings the protobuf descriptors that the join file lacks.
// With Update access it also stores the file's own descriptors, for processes that have no .proto
// file.
func (s *Streams) shareDescriptors(ctx context.Context, stored *bucket.Settings) error {
	whole, err := spec.WithDescriptors(s.join.Spec, stored.Spec)
	if err != nil {
		return err
	}
	if s.join.Spec = whole; s.access < Update || spec.WithProtosOf(stored.Spec, whole) == stored.Spec {
		return nil
	}
	return s.changeSettings(ctx, func(stored *bucket.Settings) error {
		stored.Spec = spec.WithProtosOf(stored.Spec, whole)
		return nil
	})
}
