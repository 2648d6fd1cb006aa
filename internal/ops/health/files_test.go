package health_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestStoredSettingsFollowARollout(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"retries: 0\ntimeout: 1m")
	before := spec.Fingerprint(fx.Spec)
	old := fx.Work(worker.Options{ID: "old"})
	fx.Await("the shards follow the first file", func(r *status.Report) bool { return r.Shards[0].File == before && r.Shards[1].File == before })

	after := spec.Fingerprint(fx.Create(pairs + "retries: 0\ntimeout: 2m").Spec)
	fx.Work(worker.Options{ID: "new"})
	r := fx.Await("one follows the second", func(r *status.Report) bool { return r.Shards[0].File == after || r.Shards[1].File == after })
	is(t, r, "degraded different_files", "file: "+before, "ROWS  FILE", before+" on old", after+" on new", "this file, "+after+", is not the one in force")
	if r.Settings.Timeout != time.Minute {
		t.Errorf("half way, the stored timeout is %s", r.Settings.Timeout)
	}

	old.Stop()
	r = fx.Await("all follow the second", func(r *status.Report) bool {
		return r.File == after && r.Shards[0].File == after && r.Shards[1].File == after
	})
	is(t, r, "ok", "ROWS\n")
	stored, err := fx.Store.Bucket.Settings(t.Context())
	testkit.Must(t, err)
	if stored.Version != version.Newest || stored.Spec.Timeout != 2*time.Minute {
		t.Errorf("stored are version %d and a timeout of %s", stored.Version, stored.Spec.Timeout)
	}
}

func TestStreamSettingsThatAreNotAppliedAreNotStored(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"output: {max_age: 7d}")
	mistyped := spec.Fingerprint(fx.Create(pairs + "retries: 0\ntimeout: 2m\noutput: {max_age: 7s}").Spec)
	fx.Work(worker.Options{NoCreate: true})
	stored := fx.Await("the file is in force", func(r *status.Report) bool { return r.File == mistyped }).Settings
	if stored.Timeout != 2*time.Minute || stored.Output.MaxAge != 7*24*time.Hour {
		t.Errorf("stored are a timeout of %s and a max_age of %s", stored.Timeout, stored.Output.MaxAge)
	}
}

func TestFingerprintIgnoresHowAFileIsWritten(t *testing.T) {
	t.Parallel()
	plain, wordy := testkit.Spec(t, pairs), testkit.Spec(t, "# pairs\nretries: 2\ntimeout: 30s\nmatch: one\n"+pairs)
	if a, b := spec.Fingerprint(plain), spec.Fingerprint(wordy); a != b {
		t.Errorf("%s and %s", a, b)
	}
}
