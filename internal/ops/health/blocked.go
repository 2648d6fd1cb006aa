package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// These are the diagnoses of a join that stands still.

func noRoom(r *facts, found *findings) {
	if r.Blocked != "" {
		found.add(r.wayToStore(), "the join is blocked: %s", r.Blocked)
	}
}

const raiseMaxBytes = "raise max_bytes in the join file and run worker apply -c FILE"

// wayToStore returns the remedy for a join that can store nothing.
func (r *facts) wayToStore() string {
	switch {
	case r.OutputFull:
		return raiseMaxBytes + ", or lower output.max_age in the same way; the join then goes on by itself"
	case r.Blocked == natsx.FullStorage:
		return "raise the limit, delete other data, or lower keep or output.max_age; the join then goes on by itself. Until then, the workers are shown as they last reported"
	default:
		return mendTheCause
	}
}

func noWorker(r *facts, found *findings) {
	if len(r.Workers) == 0 {
		found.add("start one with worker run", "no worker is running, so nothing joins or times out")
	}
}

func shardStopped(r *facts, found *findings) {
	for _, s := range r.Shards {
		remedy := fmt.Sprintf("to go on, and learn what is lost: worker resume -c FILE --shard %d", s.Shard)
		if strings.Contains(s.Stopped, "newer release") {
			remedy = "to go on, run only workers of the newer release"
		}
		if s.Stopped != "" {
			found.add(remedy, "shard %d has stopped: %s", s.Shard, s.Stopped)
		}
	}
}

const mendTheCause = "mend what the error names, such as a permission or an old worker; it then goes on by itself"

func shardFailing(r *facts, found *findings) {
	for _, s := range r.Shards {
		if s.Stopped == "" && s.Trouble != "" {
			found.add(mendTheCause, "shard %d makes no progress: %s", s.Shard, s.Trouble)
		} else if overdue := overdueAt(&s, r.Time); overdue > stallTime && r.Router == nil && r.Blocked == "" {
			found.add("see in its worker's log why no tick can be appended, such as for a permission",
				"shard %d makes no progress: a timeout has been due for %s", s.Shard, spec.DurationText(overdue.Truncate(time.Second)))
		}
	}
}

// overdueAt returns how long a shard's next deadline has been overdue, if the shard has an owner
// that has read all of its log.
func overdueAt(s *status.Shard, now time.Time) time.Duration {
	if s.Mark == nil || s.Mark.Due.IsZero() || s.Owner == "" || s.Stopped != "" || s.Full || s.Backlog > 0 {
		return 0
	}
	return min(now.Sub(s.Mark.Due), now.Sub(s.OwnedSince))
}

func unowned(r *facts, found *findings) {
	if len(r.Workers) == 0 || r.Blocked != "" {
		return // which is the cause
	}
	if shards := r.shardsWhere(func(s *status.Shard) bool { return s.Owner == "" && !s.Moving && s.Stopped == "" && s.Trouble == "" }); len(shards) > 0 {
		found.add("check the workers' --shard flags and logs", "no worker owns %s", shards)
	}
	if router := r.Router; router != nil && router.Owner == "" && !router.Moving && router.Stopped == "" {
		found.add("check the workers' logs", "no worker is the router")
	}
	forwarderUnowned(r, found)
}

func logFull(r *facts, found *findings) {
	effect := "producers are refused"
	if r.Router != nil {
		effect = "its records wait in their streams"
	}
	for _, s := range r.Shards {
		if !s.Full {
			continue
		}
		remedy := raiseMaxBytes + ", or lower keep in the same way"
		if r.Blocked != "" { // a log is trimmed only once its rows are stored
			remedy = r.wayToStore()
		} else if s.MaxBytes > 0 {
			remedy = "max_bytes is " + humanize.Bytes(uint64(s.MaxBytes)) + ": " + remedy
		}
		found.add(remedy, "the log of shard %d is full, so %s until it is trimmed", s.Shard, effect)
	}
}

func routerStopped(r *facts, found *findings) {
	if slices.ContainsFunc(r.RoutedSources(), func(s status.RouterSource) bool { return s.Problem != "" }) {
		return // which is the cause
	}
	if r.Router != nil && r.Router.Stopped != "" {
		found.add(mendTheCause, "the router has stopped: %s", r.Router.Stopped)
	}
}

func sourceUnreadable(r *facts, found *findings) {
	for _, s := range r.RoutedSources() {
		if s.Problem == "" {
			continue
		}
		switch table := r.tableNamed(s.Name); {
		case table != nil && table.Bucket != "":
			found.add("make the bucket again, as with nats kv add "+table.Bucket+", and fill it, or put it back as it was; the join then loads it by itself",
				"the router cannot read table %s from bucket %s: %s", s.Name, table.Bucket, strings.Replace(s.Problem, "the stream", "the bucket", 1))
		case table != nil:
			found.add(mendTheStream, "the router cannot read table %s from stream %s: %s", s.Name, s.Stream, s.Problem)
		default:
			found.add(mendTheStream, "the router cannot read source %s from stream %s: %s", s.Name, s.Stream, s.Problem)
		}
	}
}

const mendTheStream = "restore the stream, make it again, or put it back as it was; the join then goes on by itself"

// tableNamed returns the settings of a table, or nil if the name is a source's.
func (r *facts) tableNamed(name string) *spec.Table {
	if r.Settings == nil {
		return nil
	}
	return spec.TableOf(r.Settings, spec.InputIndex(r.Settings, name))
}
