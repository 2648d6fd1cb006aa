package spec

import (
	"errors"
	"fmt"
	"strings"
)

// CheckLive returns an [*Error] for settings that work on files alone.
func CheckLive(s *Spec) error {
	for i, input := range Inputs(s) {
		if input.Each != (Each{}) && !s.Routed() {
			return &Error{Problem: fmt.Sprintf("join %q: %s.each needs from on a live join, since the elements of one message belong to different shards: "+
				"give every source a from, or publish each element as a record, or join files with worker once", s.Name, InputPath(s, i))}
		}
	}
	return nil
}

// NoInput is the error for a name that is no source's and no table's.
func NoInput(s *Spec, name string) error {
	if FormOf(s) == FormView {
		return fmt.Errorf("join %q has no table %q: its tables are %s", s.Name, name, strings.Join(InputNames(s), ", "))
	}
	problem := fmt.Sprintf("join %q has no source %q: its sources are %s", s.Name, name, strings.Join(s.SourceNames(), ", "))
	if len(s.Tables) > 0 {
		problem += ", and its tables " + strings.Join(InputNames(s)[len(s.Sources):], ", ")
	}
	return errors.New(problem)
}

// CheckFed returns an error if a feeder may not publish to the input, because the input is a KV
// bucket or another join's rows.
func CheckFed(s *Spec, input int) error {
	source, table := Input(s, input), TableOf(s, input)
	switch {
	case table != nil && table.Bucket != "":
		return fmt.Errorf("table %s follows the bucket %s, which jetjoin never writes: put its entries there with a NATS client, as in nats kv put %[2]s KEY VALUE",
			table.Name, table.Bucket)
	case source.From.Join != "":
		return fmt.Errorf("%s is the rows of join %s, which only that join writes: feed that join's sources", source.Name, source.From.Join)
	}
	return nil
}

// SameSubject returns the other inputs that read exactly the same subject as the given input.
func SameSubject(s *Spec, input int) (others []int) {
	own := Input(s, input).From.Subject
	for i, other := range Inputs(s) {
		if i != input && own != "" && other.From.Subject == own {
			others = append(others, i)
		}
	}
	return others
}
