// Package health judges whether a join works. It runs a list of small diagnoses over a
// [status.Report], and each problem that they find comes with its remedy.
package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Check reads the state of a join, and diagnoses it. If the join waits for a join that it reads,
// Check reads that join too, to find the first cause.
func Check(ctx context.Context, s *store.Store) (*status.Report, error) {
	report, err := status.Collect(ctx, s)
	if err == nil {
		diagnose(report, report.Time, findCauses(ctx, s, report))
	}
	return report, err
}

// Diagnose sets a report's Health and Problems as they are at a given time, if nothing else
// in the report has changed by then.
func Diagnose(report *status.Report, now time.Time) { diagnose(report, now, nil) }

func diagnose(report *status.Report, now time.Time, causes map[string]cause) {
	r := &facts{Report: report, now: now, causes: causes}
	r.activity = r.activityAt(now)
	for _, f := range r.Forwarders() {
		f.AgeAt(now)
	}
	r.Health, r.Problems = status.OK, []status.Problem{}
	for _, diagnosis := range Diagnoses {
		var found findings
		diagnosis.find(r, &found)
		for _, problem := range found {
			problem.Kind, problem.Health = diagnosis.Kind, diagnosis.Health
			r.Problems = append(r.Problems, problem)
			if slices.Index(status.Healths[:], problem.Health) > slices.Index(status.Healths[:], r.Health) {
				r.Health = problem.Health
			}
		}
	}
}

// facts are all that a diagnosis goes by.
type facts struct {
	*status.Report
	now time.Time
	// activity is in the order of the sources, then [status.Unknown], then the tables.
	activity []activity
	// causes says why each join that this join waits for is behind, where that is known.
	causes map[string]cause
}

// isRecent reports whether something that happened at a time is still a problem now.
func (r *facts) isRecent(t time.Time) bool { return r.now.Sub(t) < 2*mark.Period }

// Diagnosis finds the problems of one kind. It goes by the report alone, so every
// process comes to the same verdict.
type Diagnosis struct {
	Kind   string
	Health status.Health
	find   func(*facts, *findings)
}

// Diagnoses has every kind of problem, the worst first.
var Diagnoses = []Diagnosis{
	{"no_room", status.Blocked, noRoom},
	{crashLoopKind, status.Blocked, crashLoop},
	{"no_worker", status.Blocked, noWorker},
	{"shard_stopped", status.Blocked, shardStopped},
	{"shard_failing", status.Blocked, shardFailing},
	{"unowned", status.Blocked, unowned},
	{"log_full", status.Blocked, logFull},
	{"table_full", status.Blocked, tableFull},
	{"router_stopped", status.Blocked, routerStopped},
	{"source_unreadable", status.Blocked, sourceUnreadable},
	{targetBlockedKind, status.Blocked, targetBlocked},
	{forwarderStoppedKind, status.Blocked, forwarderStopped},
	{"load_stalled", status.Blocked, loadStalled}, // last of the blocked, because it applies only if no other cause was found

	{"missed_messages", status.Degraded, missedMessages},
	{"maybe_missed_messages", status.Degraded, maybeMissedMessages},
	{"stream_rewound", status.Degraded, streamRewound},
	{"rows_expired", status.Degraded, rowsExpired},
	{"rows_refused", status.Degraded, rowsRefused},
	{"rows_failing", status.Degraded, rowsFailing},
	{"overflow", status.Degraded, overflow},
	{"dedupe_forgetting", status.Degraded, dedupeForgetting},
	{"copies_differ", status.Degraded, copiesDiffer},
	{"late_records", status.Degraded, lateRecords},
	{"late_changes", status.Degraded, lateChanges},
	{"backlog_growing", status.Degraded, backlogGrowing},
	{"forwarder_behind", status.Degraded, forwarderBehind},
	{"source_silent", status.Degraded, sourceSilent},
	{"mostly_dead", status.Degraded, mostlyDead},
	{"join_behind", status.Degraded, joinBehind},
	{"source_lagging", status.Degraded, sourceLagging},
	{"output_max_age", status.Degraded, outputExpiring},
	{"output_untrimmed", status.Degraded, outputUntrimmed},
	{"different_files", status.Degraded, differentFiles},
}

// findings are the problems that one diagnosis has found.
type findings []status.Problem

// add adds a problem. detail and args are formatted as by [fmt.Sprintf].
func (f *findings) add(remedy, detail string, args ...any) {
	*f = append(*f, status.Problem{Detail: fmt.Sprintf(detail, args...), Remedy: remedy})
}
