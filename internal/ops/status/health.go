package status

import (
	"fmt"
	"slices"
	"time"
)

// Health is the verdict on a join: that of its worst problem.
type Health string

// The verdicts.
const (
	OK Health = "ok"
	// Degraded says that the join works, but loses records or is likely to.
	Degraded Health = "degraded"
	// Blocked says that some or all of the join stands still.
	Blocked Health = "blocked"
)

// Healths has every verdict, the best first.
var Healths = [...]Health{OK, Degraded, Blocked}

// Problem is something that is wrong with a join now.
type Problem struct {
	// Kind is what scripts and alerts go by. docs/operations.md has a row for each.
	Kind   string `json:"kind"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`
}

// Diagnosis finds the problems of one kind. It goes by the report alone, so every
// process comes to the same verdict.
type Diagnosis struct {
	Kind   string
	Health Health
	find   func(*Report, *findings)
}

// Diagnoses has every kind of problem, the worst first.
var Diagnoses = []Diagnosis{
	{"no_room", Blocked, noRoom},
	{crashLoopKind, Blocked, crashLoop},
	{"no_worker", Blocked, noWorker},
	{"shard_stopped", Blocked, shardStopped},
	{"shard_failing", Blocked, shardFailing},
	{"unowned", Blocked, unowned},
	{"log_full", Blocked, logFull},
	{"table_full", Blocked, tableFull},
	{"router_stopped", Blocked, routerStopped},
	{"source_unreadable", Blocked, sourceUnreadable},
	{"target_blocked", Blocked, targetBlocked},
	{"forwarder_stopped", Blocked, forwarderStopped},
	{"load_stalled", Blocked, loadStalled}, // the last of its health, since it asks for no other cause

	{"missed_messages", Degraded, missedMessages},
	{"maybe_missed_messages", Degraded, maybeMissedMessages},
	{"stream_rewound", Degraded, streamRewound},
	{"rows_expired", Degraded, rowsExpired},
	{"rows_refused", Degraded, rowsRefused},
	{"overflow", Degraded, overflow},
	{"dedupe_forgetting", Degraded, dedupeForgetting},
	{"copies_differ", Degraded, copiesDiffer},
	{"late_records", Degraded, lateRecords},
	{"late_changes", Degraded, lateChanges},
	{"backlog_growing", Degraded, backlogGrowing},
	{"forwarder_behind", Degraded, forwarderBehind},
	{"source_silent", Degraded, sourceSilent},
	{"mostly_dead", Degraded, mostlyDead},
	{"join_behind", Degraded, joinBehind},
	{"source_lagging", Degraded, sourceLagging},
	{"output_max_age", Degraded, outputExpiring},
	{"output_untrimmed", Degraded, outputUntrimmed},
	{"different_files", Degraded, differentFiles},
}

// findings are the problems that one diagnosis has found.
type findings []Problem

// add takes a remedy, and the detail as [fmt.Sprintf] does.
func (f *findings) add(remedy, detail string, args ...any) {
	*f = append(*f, Problem{Detail: fmt.Sprintf(detail, args...), Remedy: remedy})
}

// DiagnoseAt sets Activity, Health and Problems from the rest of the report, as they
// are at a time if nothing else has changed by then.
func (r *Report) DiagnoseAt(now time.Time) {
	r.Activity, r.diagnosed = r.activityAt(now), now
	if r.Forwarder != nil {
		r.Forwarder.age(now)
	}
	r.Health, r.Problems = OK, []Problem{}
	for _, diagnosis := range Diagnoses {
		var found findings
		diagnosis.find(r, &found)
		for _, problem := range found {
			problem.Kind, problem.Health = diagnosis.Kind, diagnosis.Health
			r.Problems = append(r.Problems, problem)
			r.Health = Healths[max(slices.Index(Healths[:], r.Health), slices.Index(Healths[:], problem.Health))]
		}
	}
}
