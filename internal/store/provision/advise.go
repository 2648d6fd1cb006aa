package provision

import (
	"context"
	"log/slog"
	"slices"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// Advisor warns of streams that let a join run, but that may cost it records or progress.
type Advisor struct{ join *catalog.Join }

// NewAdvisor returns the advisor of a join.
func NewAdvisor(join *catalog.Join) *Advisor { return &Advisor{join} }

// OnWindow says for how long a producer's retry is recognised, if that is less than usual.
func (a *Advisor) OnWindow(ctx context.Context, logger *slog.Logger) {
	name := a.join.Spec.Name
	var fed []string
	for _, origin := range a.join.Origins {
		if names.IsFromStream(name, origin.Stream) && !slices.Contains(fed, origin.Stream) {
			fed = append(fed, origin.Stream)
		}
	}
	if !a.join.Spec.Routed() {
		fed = []string{a.join.Topology().Log(0)}
	}
	for _, stream := range fed {
		if info, err := a.join.NATS.Stream(stream).Info(ctx); err == nil && info.Config.Duplicates < natsx.UsualDuplicateWindow {
			logger.Warn("the duplicate window is short: a record that a producer publishes again after it, under the same Nats-Msg-Id, is stored twice",
				"window", info.Config.Duplicates.String(), "usual", natsx.UsualDuplicateWindow.String(), "stream", stream)
		}
	}
}

// OnHistories warns of each table with time whose bucket or stream keeps only a key's last value.
func (a *Advisor) OnHistories(ctx context.Context, logger *slog.Logger) {
	for _, read := range a.join.StreamsRead() {
		t := spec.TableOf(a.join.Spec, read.Input)
		if t == nil || t.Time == "" {
			continue
		}
		if extent, err := source.New(a.join, read).Extent(ctx); err != nil || extent.History != 1 {
			continue
		}
		const risk = "keeps no history, so a version that is overwritten before the router reads it is lost, and the rows that need it miss"
		if t.Bucket != "" {
			logger.Warn("a table has time, but its bucket "+risk+": run nats kv edit with --history 64", "table", t.Name, "bucket", t.Bucket)
		} else {
			logger.Warn("a table has time, but its stream "+risk+": raise the stream's max_msgs_per_subject", "table", t.Name, "subject", t.From.Subject)
		}
	}
}

// OnSnapshots warns if the object store has a limit that snapshots may reach.
func (a *Advisor) OnSnapshots(ctx context.Context, logger *slog.Logger) {
	// Each shard's next snapshot is stored before its last is deleted.
	need := 2 * float64(a.join.Topology().Count()) * float64(a.join.Spec.WaitingLimit())
	if info, err := a.join.NATS.Stream(names.ObjectStream(a.join.Spec.Name)).Info(ctx); err == nil && info.Config.MaxBytes > 0 && float64(info.Config.MaxBytes) < need {
		logger.Warn("the join's state can outgrow the object store's limit, and without a snapshot no log is trimmed: "+
			"if many records will wait, raise max_bytes or limit them with max_waiting", "limit", size(info.Config.MaxBytes))
	}
}
