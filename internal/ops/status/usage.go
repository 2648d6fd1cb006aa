package status

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// usageTable returns each worker's use of memory and disk, or nothing if no worker reports any.
func (r *Report) usageTable() []string {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	part := func(used, limit int64) string { return fmt.Sprintf("%s of %s", size(used), size(limit)) }
	rows := [][]string{{"WORKER", "MEMORY", "STATE IN MEMORY", "ON DISK"}}
	for _, m := range r.Members {
		if u := m.Usage; u.MemoryLimit > 0 { // an earlier release reports none
			rows = append(rows, []string{m.ID, part(u.Memory, u.MemoryLimit), part(u.State, u.StateLimit), size(u.Disk)})
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return []string{table(rows)}
}
