package describe

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Forwarding says what output.subject does, if the join has it.
func Forwarding(join *spec.Spec) []string {
	template, err := subject.Parse(join.Output.Subject)
	if err != nil {
		return nil
	}
	what, encoded := "each row", "percent-encoded"
	if join.Output.Pack > 1 {
		what = "each pack of rows"
	}
	holder, once := "a stream must hold "+template.Filter(), `it gets each once, and one key's in order; in a work queue, "once" rests on its duplicate window`
	if join.Output.Create {
		holder = fmt.Sprintf("if no stream holds %s, %s is made, and keeps rows for %s", template.Filter(), names.TargetStream(join.Name), spec.DurationText(join.Output.MaxAge))
	}
	if bucket := template.Bucket(); bucket != "" {
		holder, once, encoded = "the bucket "+bucket+" must exist", "each key has its latest row", encoded+" with = for %"
		if join.Output.Create {
			holder = "the bucket " + bucket + " is made if it is missing"
		}
	}
	where := fmt.Sprintf("publish: %s also to %s, after its commit", what, join.Output.Subject)
	if fields := template.Fields(); len(fields) > 0 {
		where += fmt.Sprintf(", with %s %s, and _ for null or empty", english.WordSeries(fields, "and"), encoded)
	}
	return []string{where, "target:  " + holder + "; " + once}
}
