package nexmark

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// joins are the files of the examples, which a test keeps them equal to.
//
//go:embed joins
var joins embed.FS

// inputLine opens the settings of a source or a table that has no from.
var inputLine = regexp.MustCompile(`(?m)^  (\w+):$`)

// files names the query's join files, from the one that reads the events to the one that gives the rows.
func (q Query) files() []string { return append(q.before[:len(q.before):len(q.before)], q.Name) }

func example(name string) ([]byte, *join.Spec) {
	file, err := joins.ReadFile("joins/" + name + ".yaml")
	if err != nil {
		panic(err)
	}
	spec, err := join.Parse(file)
	if err != nil {
		panic(err)
	}
	return file, spec
}

func hasTimedWindows(spec *join.Spec) bool { return spec.Timed() && spec.Window != join.Window{} }

// JoinFiles returns the example's join files, under another name and with a layout. Each reads the one before it.
func (q Query) JoinFiles(name string, layout workload.Layout, replicas int) (files [][]byte) {
	for _, own := range q.files() {
		file, spec := example(own)
		file = bytes.ReplaceAll(file, []byte("nexmark-"+q.Name), []byte(name))
		if layout.Routed {
			file = inputLine.ReplaceAll(file, []byte("$0\n    from: {subject: "+name+".$1, create: true}"))
		}
		if hasTimedWindows(spec) { // so that the age of a backlog cannot move the clock
			file = append(file, "idle: 1d\n"...)
		}
		shards := min(spec.Shards, workload.Shards) // a join without a key has one
		files = append(files, fmt.Appendf(file, "shards: %d\nreplicas: %d\noutput: {pack: %d}\n", shards, replicas, layout.Pack))
	}
	return files
}
