package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
)

var (
	statusUp = describe("status_up", "1 if the join's committed state could be read, else 0.")
	verdicts = describe("health", "1 for the join's present health, and 0 for the others.", "health")
	problems = describe("problems", "Problems that the join has now, by kind and by the health that they cause.", "kind", "health")
	blocked  = describe("blocked", "1 while the join's rows or bundles cannot be stored, else 0.")
	unowned  = describe("unowned_shards", "Shards of the join that no living worker owns.")

	records     = describe("records_total", "Records read.", "shard", "source")
	joined      = describe("records_joined_total", "Records that are in at least one row.", "shard", "source")
	dropped     = describe("records_dropped_total", "Records dropped by unmatched: drop or by pick.", "shard", "source")
	filtered    = describe("records_filtered_total", "Records left out by where or each, and a bucket's delete markers.", "shard", "source")
	repeated    = describe("records_repeated_total", "Records left out by dedupe.", "shard", "source")
	lost        = describe("records_lost_total", "Waiting records destroyed by outside damage.", "shard", "source")
	tooLate     = describe("records_too_late_total", "Records that arrived after a partner had stopped waiting.", "shard", "source")
	passed      = describe("records_passed_total", "Records that were hashed by an earlier number of shards, and passed on.", "shard", "source")
	deadLetters = describe("dead_letters_total", "Dead letters stored.", "shard", "source", "reason")
	absent      = describe("rows_absent_total", "Rows that were made without the source.", "shard", "source")
	waiting     = describe("waiting_records", "Records that have been read and have no outcome yet.", "shard", "source")

	rows         = describe("rows_total", "Rows stored.", "shard")
	rowsFiltered = describe("rows_filtered_total", "Rows left out by the join's where.", "shard")
	ackedEarly   = describe("acked_early_total", "Messages acked while a record in them was waiting.", "shard")
	forgotten    = describe("dedupe_forgotten_total", "Records that dedupe has forgotten early, for max_waiting.", "shard")
	backlog      = describe("backlog_messages", "Messages in the shard's log that are unread.", "shard")
	waitingBytes = describe("waiting_bytes", "What the shard holds against max_waiting.", "shard")
	oldest       = describe("oldest_waiting_seconds", "Age of the oldest record that the shard holds, or 0.", "shard")
	openWindows  = describe("open_windows", "Windows that have records and are yet to close, counted for each key.", "shard")
	nextClose    = describe("next_window_close_timestamp_seconds", "The first end of any open window, on the shard's clock.", "shard")
	stopped      = describe("shard_stopped", "1 if the shard waits for worker resume, else 0.", "shard")
	logFull      = describe("shard_log_full", "1 if the shard's log has no room, else 0.", "shard")
	partnerWait  = describe("partner_wait_seconds", "How long each complete row waited for its last partner.", "shard")

	routerBacklog = describe("router_backlog_messages", "Messages in the source's stream that the router has not read.", "source")
	routerMissed  = describe("router_missed_messages_total", "Messages of the source that its stream deleted before the router read them.", "source")
	routerUnsure  = describe("router_unsure_messages_total", "Messages that the stream deleted unread, which may or may not have been the source's.", "source")
	routerLagging = describe("router_source_lagging", "1 if the source's stream is behind one that it mirrors or sources, else 0.", "source")

	forwarded      = describe("forwarder_sent_rows_total", "Rows that the stream of output.subject has taken.")
	forwardExpired = describe("forwarder_expired_rows_total", "Rows that expired before they could be sent to output.subject.")
	forwardRefused = describe("forwarder_refused_rows_total", "Rows that can never be sent to output.subject.")
	forwardBacklog = describe("forwarder_backlog_rows", "Rows that wait to be sent to output.subject.")
	forwardOldest  = describe("forwarder_oldest_seconds", "How long the first of those has waited, or 0.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("jetjoin_"+name, help, labels, nil)
}

// committed collects the metrics that come from JetStream. A worker exports
// only the shards and the router that it owns, so sum() over the fleet is right.
type committed struct {
	meter *Meter
	read  func() (*status.Report, error)
}

// Describe names nothing, which lets the set of metrics vary with ownership.
func (committed) Describe(chan<- *prometheus.Desc) {}

func (c committed) Collect(metrics chan<- prometheus.Metric) {
	out := scrape(metrics)
	report, err := c.read()
	out.flag(statusUp, err == nil)
	if err != nil {
		return
	}
	c.meter.shards.Set(float64(len(report.Shards)))
	var ownerless float64
	for _, shard := range report.Shards {
		if shard.Owner == "" {
			ownerless++
		}
		if _, owned := c.meter.owned.Load(shard.Shard); owned {
			out.shard(&shard)
		}
	}
	out.verdict(report)
	out.tables(report.Tables)
	out.gauge(unowned, ownerless)
	out.flag(blocked, report.Blocked != "")
	if f := report.Forwarder; f != nil && c.meter.forwarding.Load() {
		out.counter(forwarded, f.Sent)
		out.counter(forwardExpired, f.Expired)
		out.counter(forwardRefused, f.Refused)
		out.gauge(forwardBacklog, float64(f.Backlog))
		out.gauge(forwardOldest, f.OldestSeconds)
	}
	if c.meter.routing.Load() {
		for _, name := range spec.InputNames(report.Settings) {
			source, _ := report.RoutedInput(name)
			out.gauge(routerBacklog, float64(source.Backlog), source.Name)
			out.counter(routerMissed, source.Missed, source.Name)
			out.counter(routerUnsure, source.Unsure, source.Name)
			out.flag(routerLagging, source.Lagging != "", source.Name)
		}
	}
}

// scrape is one answer as it is being made.
type scrape chan<- prometheus.Metric

func (out scrape) verdict(report *status.Report) {
	for _, verdict := range status.Healths {
		out.flag(verdicts, report.Health == verdict, string(verdict))
	}
	byKind := map[string]float64{}
	for _, problem := range report.Problems {
		byKind[problem.Kind]++
	}
	for _, d := range health.Diagnoses {
		out.gauge(problems, byKind[d.Kind], d.Kind, string(d.Health))
	}
}

func (out scrape) shard(s *status.Shard) {
	shard := strconv.Itoa(s.Shard)
	for _, source := range s.Sources {
		out.counter(records, source.In, shard, source.Name)
		// Joined alone falls when a record that joined overflows, and a counter must not.
		out.counter(joined, source.Joined+source.Evicted, shard, source.Name)
		out.counter(dropped, source.Dropped, shard, source.Name)
		out.counter(filtered, source.Filtered, shard, source.Name)
		out.counter(repeated, source.Repeated, shard, source.Name)
		out.counter(lost, source.Lost, shard, source.Name)
		out.counter(tooLate, source.TooLate, shard, source.Name)
		out.counter(passed, source.Passed, shard, source.Name)
		out.counter(absent, source.Absent, shard, source.Name)
		out.gauge(waiting, float64(source.Waiting), shard, source.Name)
		// Zeros are exported too, or increase() would miss a reason's first letter.
		for i, reason := range mark.Reasons {
			out.counter(deadLetters, source.Dead[reason]+source.DeadRows[i], shard, source.Name, string(reason))
		}
	}
	out.counter(rows, s.Rows, shard)
	out.counter(rowsFiltered, s.RowsFiltered, shard)
	out.counter(ackedEarly, s.AckedEarly, shard)
	out.counter(forgotten, s.Forgotten, shard)
	out.tableParts(s.Tables, shard)
	out.view(s, shard)
	out.gauge(backlog, float64(s.Backlog), shard)
	out.gauge(waitingBytes, float64(s.HeldBytes), shard)
	out.gauge(oldest, s.OldestSeconds, shard)
	if w := s.Windows; w != nil {
		if out.gauge(openWindows, float64(w.Open), shard); !w.NextClose.IsZero() {
			out.gauge(nextClose, float64(w.NextClose.UnixMilli())/1e3, shard)
		}
	}
	out.flag(stopped, s.Stopped != "", shard)
	out.flag(logFull, s.Full, shard)

	var within uint64
	buckets := make(map[float64]uint64, len(mark.WaitBounds))
	for i, bound := range mark.WaitBounds {
		within += s.Waits[i]
		buckets[bound.Seconds()] = within
	}
	out <- prometheus.MustNewConstHistogram(partnerWait, within+s.Waits[len(mark.WaitBounds)], s.WaitSeconds, buckets, shard)
}

func (out scrape) counter(desc *prometheus.Desc, value uint64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func (out scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (out scrape) flag(desc *prometheus.Desc, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	out.gauge(desc, value, labels...)
}
