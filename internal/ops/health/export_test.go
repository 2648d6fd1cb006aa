package health

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// RecentFates returns what has lately become of the records of a report's ith source.
func RecentFates(r *status.Report, now time.Time, i int) mark.Fates {
	return (&facts{Report: r}).activityAt(now)[i].Recent
}
