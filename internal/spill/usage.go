package spill

import (
	"runtime/metrics"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
)

// Usage returns what the process takes now. It touches no file.
func (r *Resources) Usage() bucket.Usage {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return bucket.Usage{
		Memory: int64(samples[0].Value.Uint64() - samples[1].Value.Uint64()), MemoryLimit: r.Memory,
		State: r.Budget.Used(), StateLimit: r.Budget.Limit(), Disk: r.Dir.Used(),
	}
}
