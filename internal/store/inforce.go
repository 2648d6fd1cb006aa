package store

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// InForce returns the join's stored settings, which may differ from this store's file.
func (s *Store) InForce(ctx context.Context) (*bucket.Settings, error) { return s.readSettings(ctx) }

// PutInForce stores this file's settings as the join's, and reports whether they were others.
//
// The streams' settings are stored as the output stream has them, since a file may ask
// for what has not been applied, and a restore must not apply it.
func (s *Store) PutInForce(ctx context.Context) (changed bool, _ error) {
	e, err := s.Key(ctx, names.SettingsKey)
	if err != nil {
		return false, err
	}
	stored, err := bucket.DecodeSettings(s.Spec.Name, e.Data)
	if err != nil {
		return false, err
	}
	if err := s.Spec.CheckChange(stored.Spec); err != nil {
		return false, err // the join has been made anew under this worker
	}
	if stored.Spec, err = s.AsApplied(ctx, s.Spec); err != nil {
		return false, err
	}
	stored.Version, stored.File = version.Newest, ""
	if file := spec.Fingerprint(s.Spec); file != stored.Fingerprint() {
		stored.File = file
	}
	data, err := json.Marshal(stored)
	if err != nil || bytes.Equal(data, e.Data) {
		return false, err
	}
	return true, s.SwapKey(ctx, names.SettingsKey, e.Seq, data)
}

// AsApplied returns a copy of some settings in which the streams' are as the output stream has them.
func (s *Store) AsApplied(ctx context.Context, wanted *spec.Spec) (*spec.Spec, error) {
	out, err := s.Info(ctx, names.OutStream(s.Spec.Name))
	if err != nil {
		return nil, err
	}
	join := *wanted
	join.Output.MaxAge = AgeLimit(&out.Config)
	if join.Replicas > 0 {
		join.Replicas = out.Config.Replicas
	}
	if join.MaxBytes > 0 {
		join.MaxBytes = max(out.Config.MaxBytes, 0)
	}
	return &join, nil
}
