package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// CountQueries returns a function that counts a request on query.subject, given one of the results.
// For a join without that setting it adds no metric.
func (m *Meter) CountQueries(results []string) func(result string) {
	if m.join.Query.Subject == "" {
		return nil
	}
	requests := promauto.With(m.labelled(m.registry)).NewCounterVec(prometheus.CounterOpts{
		Name: "jetjoin_queries_total", Help: "Requests on query.subject that this worker has taken, by result.",
	}, []string{"result"})
	for _, result := range results {
		requests.WithLabelValues(result)
	}
	return func(result string) { requests.WithLabelValues(result).Inc() }
}
