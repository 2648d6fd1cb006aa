package nexmark

import (
	"embed"
	"fmt"
	"regexp"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// joins are the files of the examples, which a test keeps them equal to.
//
//go:embed joins
var joins embed.FS

var (
	nameLine = regexp.MustCompile(`(?m)^name: .*$`)
	// inputLine opens the settings of a source or a table.
	inputLine = regexp.MustCompile(`(?m)^  (\w+):$`)
)

func (q Query) example() []byte {
	file, err := joins.ReadFile("joins/" + q.Name + ".yaml")
	if err != nil {
		panic(err)
	}
	return file
}

// JoinFile returns the example's join file, under another name and with a layout.
func (q Query) JoinFile(name string, layout workload.Layout, replicas int) []byte {
	file := nameLine.ReplaceAllLiteral(q.example(), []byte("name: "+name))
	if layout.Routed {
		file = inputLine.ReplaceAll(file, []byte("$0\n    from: {subject: "+name+".$1, create: true}"))
	}
	return fmt.Appendf(file, "shards: %d\nreplicas: %d\noutput: {pack: %d}\n", workload.Shards, replicas, layout.Pack)
}
