//go:build unix

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/nexmark"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

type options struct {
	sections []section
	// Each section has its own defaults for these three.
	workloads  []workload.Workload
	contenders []*contender
	replicas   []replicas

	queries []nexmark.Query
	rates   []pulse

	records, bulkRecords int
	entries              int // zero for each section's own
	waiting, idleJoins   int
	runs                 int
	span                 time.Duration
	flink                flink.Installation // empty for none
	profiles             string             // a directory, or empty
	current              program            // without a path until it is built
	release              bool
}

// replicas is how many servers there are, each with a copy of every stream.
type replicas int

func (r replicas) String() string { return strconv.Itoa(int(r)) }

func parseOptions() (o options, err error) {
	o.sections, o.current.name = sections, "source"
	listFlag(&o.sections, "sections", sections, "all")
	listFlag(&o.workloads, "workloads", workload.Catalog, "basic, and in the workloads section the rest")
	listFlag(&o.contenders, "contenders", contenders, "all in the rivals section, and fewer in the others")
	listFlag(&o.replicas, "replicas", []replicas{1, 3}, "both for rivals and latency, else 1")
	listFlag(&o.queries, "queries", nexmark.Queries, "all of the nexmark section's")
	listFlag(&o.rates, "rates", pulses, "all, and on three replicas all but the first")
	flag.IntVar(&o.records, "records", 200_000, "records in a backlog of one record a message")
	flag.IntVar(&o.bulkRecords, "bulk-records", 2_000_000, "records of 100 B for the packed contenders and Flink; of larger ones, as many bytes")
	flag.IntVar(&o.entries, "entries", 0, "entries in a table (default 100,000 for lookup and scaling, 5,000,000 for load and 1,000,000 for takeover)")
	flag.IntVar(&o.waiting, "waiting", 20_000_000, "records that wait in the cold section")
	flag.IntVar(&o.runs, "runs", 1, "interleaved runs to take the median of")
	flag.DurationVar(&o.span, "span", 10*time.Second, "how long latency and idle are each measured for")
	flag.IntVar(&o.idleJoins, "joins", 40, "joins in the idle section")
	flag.StringVar(&o.profiles, "profiles", "", "write CPU profiles of the client and of each server, for each timed span, to this `directory`")
	flag.StringVar(&o.current.path, "worker", "", "where a section runs worker processes, run this `program` and do not build one")
	flag.BoolVar(&o.release, "release", true, "measure the release too, in the latency, storage and idle sections")
	flinkHome := flag.String("flink", os.Getenv("FLINK_HOME"), "the `directory` that Flink is installed in, by default $FLINK_HOME")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: separate a flag's values with commas", flag.Arg(0))
	case min(o.records, o.bulkRecords) < 1000:
		return o, errors.New("-records and -bulk-records must be at least 1000")
	case o.entries != 0 && o.entries < 1000:
		return o, errors.New("-entries must be at least 1000")
	case o.waiting < 4*fitting:
		return o, fmt.Errorf("-waiting must be at least %d", 4*fitting)
	case min(o.runs, o.idleJoins) < 1 || o.span < time.Second:
		return o, errors.New("-runs and -joins must be at least 1, and -span at least 1s")
	case *flinkHome != "":
		o.flink, err = flink.Find(*flinkHome)
	case slices.Contains(o.contenders, flinkSQL):
		err = errors.New("the flink contender needs -flink or FLINK_HOME")
	}
	if err == nil && o.profiles != "" {
		err = os.MkdirAll(o.profiles, 0o750)
	}
	return o, err
}

// listFlag defines a flag that picks from choices by name.
func listFlag[T fmt.Stringer](picked *[]T, name string, choices []T, byDefault string) {
	var names []string
	for _, choice := range choices {
		names = append(names, choice.String())
	}
	list := strings.Join(names, ",")
	flag.Func(name, fmt.Sprintf("a `list` from %s (default %s)", list, byDefault), func(value string) error {
		*picked = nil
		for word := range strings.SplitSeq(value, ",") {
			i := slices.Index(names, word)
			if i < 0 {
				return fmt.Errorf("%q is not one of %s", word, list)
			}
			*picked = append(*picked, choices[i])
		}
		return nil
	})
}

// orElse returns what a flag picked, or else a section's defaults.
func orElse[List ~[]T, T fmt.Stringer](picked List, defaults ...T) List {
	if len(picked) > 0 {
		return picked
	}
	return defaults
}

// sized gives a workload as many records as a contender needs.
func (o *options) sized(w workload.Workload, c *contender) workload.Workload {
	if c.bulk {
		return w.Sized(o.bulkRecords * workload.Basic.Bytes / w.Bytes)
	}
	return w.Sized(o.records)
}
