package provision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// Problems is what a join needs of the server and does not find there. All are gathered
// before any is reported, so that an operator does not learn of them one start at a time.
type Problems []error

func (p Problems) Error() string {
	if len(p) == 1 {
		return p[0].Error()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "the server lacks %d things that the join needs:", len(p))
	for _, problem := range p {
		text.WriteString("\n  - " + problem.Error())
	}
	return text.String()
}

func (p Problems) Unwrap() []error { return p }

// With returns p with the problems in err added. It ignores a transient error, which shows no problem.
func (p Problems) With(err error) Problems {
	if more, several := errors.AsType[Problems](err); several {
		return append(p, slices.DeleteFunc(slices.Clone(more), p.has)...)
	} else if err != nil && !natsx.IsTransient(err) {
		return append(p, err)
	}
	return p
}

// has reports whether problem only names missing streams that p already lists.
func (p Problems) has(problem error) bool {
	known, _ := errors.AsType[notCreated](p)
	streams, missing := errors.AsType[notCreated](problem)
	return missing && !slices.ContainsFunc(streams, func(name string) bool { return !slices.Contains(known, name) })
}

// notCreated names the streams that are missing, for a process that may not create them.
type notCreated []string

func (streams notCreated) Error() string {
	if len(streams) == 1 {
		return fmt.Sprintf("stream %s: it does not exist, and creating it is turned off: make it from what worker check --streams prints", streams[0])
	}
	return fmt.Sprintf("streams %s: they do not exist, and creating them is turned off: make them from what worker check --streams prints", strings.Join(streams, ", "))
}
