package capacity

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Lines says what a join needs at a load, and what that assumes.
func Lines(join *spec.Spec, load Load) []string {
	e, records := estimateOf(join, load), "records"
	if spec.FormOf(join) == spec.FormView {
		records = "changes"
	}
	return slices.Concat(
		[]string{fmt.Sprintf("join %s at %s %s a second, of %s each, needs about:", join.Name, countText(float64(load.Rate)), records, bytesText(float64(load.Size)))},
		titled("state", e.stateLines()),
		titled("memory", e.memoryLines(load)),
		titled("disk", e.diskLines()),
		titled("JetStream", e.storageLines(join)),
		titled("assumes", assumptions(join, load)),
		titled("warning", e.warnings(join)),
	)
}

// titled puts a title before the first line, and the other lines under the first one's text.
func titled(title string, lines []string) []string {
	title += ":"
	for i := range lines {
		lines[i], title = fmt.Sprintf("%-11s%s", title, lines[i]), ""
	}
	return lines
}

func (e *estimate) stateLines() (lines []string) {
	for _, p := range e.parts {
		lines = append(lines, fmt.Sprintf("%s for %s %s", bytesText(p.count*p.memory), countText(p.count), p.what))
	}
	if lines == nil {
		return []string{"none, since no record waits"}
	}
	return lines
}

func (e *estimate) memoryLines(load Load) (lines []string) {
	given := load.Memory.String()
	if e.files == 0 {
		lines = append(lines, fmt.Sprintf("%s holds all of the state, and --memory is %s", bytesText(memoryFor(e.state)), given))
	} else {
		lines = append(lines, fmt.Sprintf("%s, as --memory says, which has room for %s of state; the rest goes to disk, and only %s would hold it all",
			bytesText(float64(load.Memory)), bytesText(e.room), bytesText(memoryFor(e.state))))
	}
	if e.filters > filterShare*e.room {
		lines = append(lines, fmt.Sprintf("for full speed, an index of %s to what is on disk stays in memory too: give the workers %s together",
			bytesText(e.filters), bytesText(memoryFor(e.filters/filterShare))))
	}
	return lines
}

func (e *estimate) diskLines() (lines []string) {
	if e.files > 0 {
		lines = append(lines, fmt.Sprintf("%s under --spill-dir, and up to %s while files wait to be merged", bytesText(e.files), bytesText(slack*e.files)))
	}
	if e.router > 0 {
		lines = append(lines, fmt.Sprintf("up to %s under the --spill-dir of the worker that runs the router, for the keys of the buckets", bytesText(e.router)))
	}
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

func (e *estimate) storageLines(join *spec.Spec) []string {
	each := e.jetStream()
	total := fmt.Sprintf("%s with one replica, or %s with the 3 that a cluster gives by default", bytesText(each), bytesText(3*each))
	if join.Replicas > 0 {
		total = fmt.Sprintf("%s with replicas: %d", bytesText(float64(join.Replicas)*each), join.Replicas)
	}
	lines := []string{total + "; each replica has"}
	add := func(bytes float64, what string) {
		if bytes > 0 {
			lines = append(lines, "  "+bytesText(bytes)+" "+what)
		}
	}
	add(e.logs, "in the logs, for keep: "+spec.DurationText(join.Keep))
	add(e.inputs, "in the streams of from.create, for as long")
	add(e.output, "of rows and dead letters, for output.max_age: "+spec.DurationText(join.Output.MaxAge))
	add(e.target, "in the stream of output.create")
	add(e.snapshots, "at most in the object store, which is the state twice over")
	return lines
}

func assumptions(join *spec.Spec, load Load) []string {
	_, rows := rowRate(join, load)
	lines := []string{"the rate is that of all the inputs together, and a row is as large as a record", rows}
	if slices.ContainsFunc(spec.Inputs(join), func(input *spec.Source) bool {
		return input.Each != spec.Each{} || input.Where != "" || len(input.Hold) > 0
	}) {
		lines = append(lines, "the rate and the size are those of what is stored, after each, where and hold")
	}
	keys := countText(float64(load.Keys))
	if len(join.Tables) > 0 {
		lines = append(lines, "each table has "+keys+" keys, as --keys says, with entries as large as a record")
	}
	if spec.FormOf(join) == spec.FormWindow && !spec.Keyless(join) || join.Output.Create && writesBucket(join) {
		lines = append(lines, "the same "+keys+" keys keep coming, as --keys says")
	}
	return append(lines,
		"one worker owns every shard and runs no other join; several workers share the memory and the disk between them",
		"logs and files are not compressed at all, though most records compress well")
}

// warnings names the file's own limits that the load would reach.
func (e *estimate) warnings(join *spec.Spec) (lines []string) {
	needed := map[string]float64{}
	for _, p := range e.parts {
		needed[p.limit] += p.count * p.memory
	}
	for _, p := range e.parts {
		if p.limit != "" && needed[p.limit] > p.most {
			lines = append(lines, fmt.Sprintf("%s allows %s in all shards, and this load may need %s: raise it", p.limit, bytesText(p.most), bytesText(needed[p.limit])))
			delete(needed, p.limit)
		}
	}
	if largest := max(e.logs/float64(join.Shards), e.inputs, e.output, e.snapshots); join.MaxBytes > 0 && largest > float64(join.MaxBytes) {
		lines = append(lines, fmt.Sprintf("max_bytes allows %s in a stream, and this load may need %s: raise it", bytesText(float64(join.MaxBytes)), bytesText(largest)))
	}
	return lines
}

func writesBucket(join *spec.Spec) bool {
	template, err := subject.Parse(join.Output.Subject)
	return err == nil && template.Bucket() != ""
}

func bytesText(n float64) string { return humanize.SI(rounded(n), "B") }

func countText(n float64) string {
	for _, unit := range []struct {
		size float64
		name string
	}{{1e12, "trillion"}, {1e9, "billion"}, {1e6, "million"}} {
		if n >= unit.size {
			return humanize.Commaf(rounded(n/unit.size)) + " " + unit.name
		}
	}
	if n >= 1000 {
		return humanize.Commaf(math.Round(n))
	}
	return humanize.Commaf(rounded(n))
}

// rounded keeps three digits, since more would claim a precision that an estimate lacks.
func rounded(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 3, 64), 64)
	return n
}
