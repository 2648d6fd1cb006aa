// Package metrics exports a worker's Prometheus metrics. Their names are what
// users' alerts are written against, and no key is ever a label.
package metrics

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Meter is what one worker knows about itself. It learns what it owns from the
// worker and not from the leases, because workers may share an ID.
type Meter struct {
	join     *spec.Spec
	registry *prometheus.Registry

	commits    prometheus.Histogram
	changes    prometheus.Counter
	shards     prometheus.Gauge // the file's number, until a status has given the stored one
	owned      sync.Map         // has the number of each shard that the worker owns
	routing    atomic.Bool
	forwarding atomic.Bool
}

// New returns the meter of a worker that owns nothing yet.
func New(join *spec.Spec, version string) *Meter {
	m := &Meter{join: join, registry: prometheus.NewRegistry()}
	own := m.labelled(m.registry)
	own.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	add := promauto.With(own)
	m.commits = add.NewHistogram(prometheus.HistogramOpts{
		Name: "jetjoin_commit_seconds", Help: "How long this worker's commits took.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	})
	m.changes = add.NewCounter(prometheus.CounterOpts{
		Name: "jetjoin_ownership_changes_total", Help: "Times that this worker took a shard or gave one up.",
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "jetjoin_owned_shards", Help: "Shards that this worker owns.",
	}, m.countOwned)
	m.shards = add.NewGauge(prometheus.GaugeOpts{
		Name: "jetjoin_shards", Help: "Shards that the join has.",
	})
	m.shards.Set(float64(join.Shards))
	if join.MaxWaiting > 0 {
		add.NewGauge(prometheus.GaugeOpts{
			Name: "jetjoin_max_waiting_bytes", Help: "The max_waiting setting, which limits each shard.",
		}).Set(float64(join.MaxWaiting))
	}
	add.NewGauge(prometheus.GaugeOpts{
		Name: "jetjoin_build_info", Help: "Always 1, with this worker's version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return m
}

// OnCommit notes how long a commit took.
func (m *Meter) OnCommit(took time.Duration) { m.commits.Observe(took.Seconds()) }

// OnOwnership notes that a shard was taken or given up.
func (m *Meter) OnOwnership(shard int, owned bool) {
	if owned {
		m.owned.Store(shard, true)
	} else {
		m.owned.Delete(shard)
	}
	m.changes.Inc()
}

// OnRouter notes that the router was taken or given up.
func (m *Meter) OnRouter(owned bool) { m.routing.Store(owned) }

// OnForwarder notes that the forwarder was taken or given up.
func (m *Meter) OnForwarder(owned bool) { m.forwarding.Store(owned) }

// Reading is what a scrape needs of one join: its meter, and a function that reads its committed
// state.
type Reading struct {
	Meter *Meter
	Read  func() (*status.Report, error)
}

// Handler answers scrapes. It reads each join's committed state once for each scrape.
func Handler(joins ...Reading) http.Handler {
	// A registry runs its collectors concurrently, so with one registry the joins' slow readings do
	// not add up.
	state := prometheus.NewRegistry()
	all := prometheus.Gatherers{state}
	for _, join := range joins {
		join.Meter.labelled(state).MustRegister(committed{join.Meter, join.Read})
		all = append(all, join.Meter.registry)
	}
	return promhttp.HandlerFor(all, promhttp.HandlerOpts{})
}

func (m *Meter) labelled(registry *prometheus.Registry) prometheus.Registerer {
	return prometheus.WrapRegistererWith(prometheus.Labels{"join": m.join.Name}, registry)
}

func (m *Meter) countOwned() (n float64) {
	for range m.owned.Range {
		n++
	}
	return n
}
