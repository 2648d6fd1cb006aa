package check

import (
	"fmt"
	"time"
)

// WindowRow is a row of a window with updates: the count of one key's records so far, and the sum of their IDs.
type WindowRow struct {
	Key        int `json:"k"`
	Start      time.Time
	Count, Sum int
	Final      bool
}

// CompareWindows judges the rows, in order, of back-to-back windows of a size. Each key and window that has a
// record must end with one final row whose figures are exact, and its count may never go back.
func CompareWindows(size time.Duration, input []Record, output []WindowRow) (found Differences, examples []string) {
	type window struct {
		key   int
		start time.Duration
	}
	want, last := map[window]WindowRow{}, map[window]WindowRow{}
	for _, r := range input {
		w := window{r.Key, r.Time.Truncate(size)}
		if want[w] = (WindowRow{Count: want[w].Count + 1, Sum: want[w].Sum + r.ID}); r.Copies != 1 {
			found.Misfed++
		}
	}
	note := func(count *int, w window, row WindowRow) {
		if *count++; len(examples) < mostExamples {
			examples = append(examples, fmt.Sprintf("key %d has %+v at %v, and should end with %d records that add up to %d", w.key, row, w.start, want[w].Count, want[w].Sum))
		}
	}
	for _, row := range output {
		w := window{row.Key, time.Duration(row.Start.UnixNano())}
		switch before := last[w]; {
		case before.Final || row.Count == before.Count && !row.Final:
			note(&found.Repeated, w, row)
		case row.Count < before.Count:
			note(&found.WrongVersions, w, row)
		case row.Count > want[w].Count || row.Final && (row.Count != want[w].Count || row.Sum != want[w].Sum):
			note(&found.Wrong, w, row)
		}
		last[w] = row
	}
	for w := range want {
		if !last[w].Final {
			note(&found.Lost, w, last[w])
		}
	}
	return found, examples
}
