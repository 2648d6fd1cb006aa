package status

import "time"

// These are the diagnoses of a join that works, but not as it should.

func sourceLagging(r *Report, found *findings) {
	for _, s := range r.routed() {
		if s.Lagging != "" {
			found.add("check the link between the two streams", "source %s: stream %s %s", s.Name, s.Stream, s.Lagging)
		}
	}
}

func doubtfulTime(r *Report, found *findings) {
	for _, d := range r.Doubts {
		found.add(d.Detail, "source %s has times that are likely to be misread, last at %s", d.Source, d.Seen.Format(time.RFC3339))
	}
}
