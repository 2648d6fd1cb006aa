package check

import "time"

// Misordered counts the rows that follow a later row of their key. It is for a join that makes a
// row when the row's last record is stored. A record's ID must be its place in the input, and
// records that were stored within slack of each other may be in either order.
func Misordered(input []Record, output []Outcome, slack time.Duration) (count int) {
	latest := map[int]time.Duration{} // by key
	for _, o := range output {
		if o.Reason != "" {
			continue
		}
		var due time.Duration
		for _, id := range o.IDs {
			due = max(due, input[id].Time)
		}
		if due < latest[o.Key]-slack {
			count++
		}
		latest[o.Key] = max(latest[o.Key], due)
	}
	return count
}
