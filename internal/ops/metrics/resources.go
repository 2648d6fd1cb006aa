package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetjoin/jetjoin/internal/spill"
)

var (
	memoryUsed  = describe("memory_bytes", "Memory that the process holds, for all its joins.")
	memoryLimit = describe("memory_limit_bytes", "The process's --memory.")
	stateUsed   = describe("state_memory_bytes", "Memory that the state of the process's shards takes.")
	stateLimit  = describe("state_memory_limit_bytes", "The part of --memory that is for state. State past it goes to disk.")
	diskUsed    = describe("disk_bytes", "Size of the process's files under --spill-dir.")
	diskFree    = describe("disk_free_bytes", "Room left on the file system of --spill-dir.")
)

// Watch adds the process's use of memory and disk to what the meter exports.
func (m *Meter) Watch(resources *spill.Resources) {
	m.labelled(m.registry).MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		out, usage := scrape(metrics), resources.Usage()
		out.gauge(memoryUsed, float64(usage.Memory))
		out.gauge(memoryLimit, float64(usage.MemoryLimit))
		out.gauge(stateUsed, float64(usage.State))
		out.gauge(stateLimit, float64(usage.StateLimit))
		out.gauge(diskUsed, float64(usage.Disk))
		free, _ := resources.Dir.Free() // a directory that cannot be reached has no room
		out.gauge(diskFree, float64(free))
	}))
}
