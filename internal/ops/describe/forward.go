package describe

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Forwarding says what output.subject and output.dead do, where the join has them.
func Forwarding(join *spec.Spec) []string {
	return append(forwardingOf(join, forwarding.Rows), forwardingOf(join, forwarding.Letters)...)
}

func forwardingOf(join *spec.Spec, route forwarding.Route) []string {
	template, err := subject.Parse(route.Subject(join))
	if err != nil {
		return nil
	}
	what, encoded := "each "+route.Noun(), "percent-encoded"
	if route == forwarding.Rows && join.Output.Pack > 1 {
		what = "each pack of rows"
	}
	isView := route == forwarding.Rows && spec.FormOf(join) == spec.FormView
	if isView {
		what += " and each removal"
	}
	holder, once := "a stream must hold "+template.Filter(), `it gets each once, and one key's in order; in a work queue, "once" rests on its duplicate window`
	if join.Output.Create {
		holder = fmt.Sprintf("if no stream holds %s, %s is made, and keeps %ss for %s",
			template.Filter(), route.Stream(join.Name), route.Noun(), spec.DurationText(join.Output.MaxAge))
	}
	if bucket := template.Bucket(); bucket != "" {
		holder, once, encoded = "the bucket "+bucket+" must exist", "each key has its latest row", encoded+" with = for %"
		if isView {
			once += ", and a removal deletes the key"
		}
		if join.Output.Create {
			holder = "the bucket " + bucket + " is made if it is missing"
		}
	}
	where := fmt.Sprintf("publish: %s also to %s, after its commit", what, route.Subject(join))
	if fields := template.Fields(); len(fields) > 0 && route == forwarding.Rows {
		where += fmt.Sprintf(", with %s %s, and _ for null or empty", english.WordSeries(fields, "and"), encoded)
	}
	if route == forwarding.Rows && spec.ForwardsSingly(join) {
		where += "; the output stream has them in packs, unless output.pack is 1"
	}
	return []string{where, "target:  " + holder + "; " + once}
}
