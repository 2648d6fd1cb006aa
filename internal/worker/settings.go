package worker

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// settingsCheck is how often the stored settings are compared with the file and the streams.
const settingsCheck = 30 * time.Second

// keepSettings stores this worker's settings as the join's stored settings, whenever accord signals that every
// worker in the fleet runs the same join file.
func (w *Worker) keepSettings(ctx context.Context, s *store.Store, accord <-chan struct{}) {
	for next := time.Now(); ; {
		select {
		case <-accord:
		case <-ctx.Done():
			return
		}
		if time.Now().Before(next) {
			continue
		}
		changed, err := s.Streams.PutInForce(ctx)
		switch {
		case ctx.Err() != nil || errors.Is(err, natsx.ErrConflict) || natsx.IsTransient(err):
			continue
		case err != nil:
			w.logger.Warn("cannot store the settings that are in force", "error", err)
		case changed:
			w.logger.Info("every worker has this file, so its settings are stored as the join's", "file", spec.Fingerprint(s.Spec))
		}
		next = time.Now().Add(settingsCheck)
	}
}
