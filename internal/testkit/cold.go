package testkit

import (
	"encoding/hex"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// Cramped returns resources with room for a few hundred of the records of [Fixture.PublishPadded], which spill to dir.
func Cramped(dir string) *spill.Resources {
	return spill.NewResources(spill.Limits{Memory: 1 << 20, Dir: dir})
}

// Roomy returns resources in which no test's state spills.
func Roomy(dir string) *spill.Resources {
	return spill.NewResources(spill.Limits{Memory: 1 << 40, Dir: dir})
}

// WorkWithin starts a worker with given resources, which may have less memory than a user can ask for.
func (f *Fixture) WorkWithin(resources *spill.Resources) Worker {
	f.t.Helper()
	js := f.Connect()
	w, err := worker.New(worker.Config{JS: js, Spec: f.Spec, Resources: resources, Logger: slog.New(slog.NewTextHandler(f.Log, nil))})
	Must(f.t, err)
	return f.start(js, w.Run)
}

// PublishPadded feeds a source packed records of about 200 bytes, which do not compress, with the ids
// from one number up to but not including another.
func (f *Fixture) PublishPadded(source string, from, to int) {
	f.t.Helper()
	feeder, err := feed.New(f.t.Context(), f.JS, f.Spec, feed.Options{Pack: 100})
	Must(f.t, err)
	defer feeder.Close()
	var records []feed.Record
	random, pad := rand.NewChaCha8([32]byte{byte(from), byte(from >> 8)}), make([]byte, 90)
	for id := from; id < to; id++ {
		_, _ = random.Read(pad) // which never fails
		records = append(records, feed.Record{Source: source, Data: fmt.Appendf(nil, `{"id":%d,"pad":%q}`, id, hex.EncodeToString(pad))})
	}
	Must(f.t, feeder.Publish(f.t.Context(), records...))
}

// Files returns the names of a shard's files of cold state in the object store.
func (f *Fixture) Files(shard int) []string {
	f.t.Helper()
	files, err := f.Store.Shard(shard).Files(f.t.Context())
	Must(f.t, err)
	return files
}
