package joinfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/parse/protobuf"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Check returns a [*spec.Error] if settings that a program has built or changed cannot run.
//
// It applies the parser's checks, except for the rules that only keep a file sensible. So a program
// may leave a setting zero, give a setting that has no effect, or exceed the limits of a file.
func Check(join *spec.Spec) error {
	if join == nil {
		return &spec.Error{Problem: "the Spec is nil: get one from join.Load or join.Parse"}
	}
	completed := *join
	completed.Sources, completed.Tables = slices.Clone(join.Sources), slices.Clone(join.Tables)
	bad := cmp.Or(checkWords(join), checkNumbers(join), checkDescriptors(join))
	if bad == nil {
		bad = draft{&completed}.check(layoutOf(&completed))
	}
	if bad == nil {
		bad = checkFilledIn(join, &completed)
	}
	if bad != nil {
		return bad
	}
	return nil
}

// CheckLive is [Check] for a join in JetStream, whose subjects are made of its names.
func CheckLive(join *spec.Spec) error {
	if err := Check(join); err != nil {
		return err
	}
	if !bucketName.MatchString(join.Name) || len(join.Name) > longestName {
		return spec.Mistake("name", fmt.Sprintf("name %q must be 1 to 64 letters, digits and -", spec.Shorten(join.Name)))
	}
	for i, name := range spec.InputNames(join) {
		if name == "" || !streamName.MatchString(name) || len(name) > longestName {
			return spec.Mistake(spec.InputPath(join, i), fmt.Sprintf("%q cannot be part of a subject: use 1 to 64 letters, digits, - and _", spec.Shorten(name)))
		}
	}
	return spec.CheckLive(join)
}

// longestName is the limit on a name in settings that a program has built. It leaves room for two
// such names in the name of a stream.
const longestName = 120

// checkWords checks the inputs' names, and the settings whose value must be one of a few words. It
// does so by passing them as YAML to the parser's setters.
func checkWords(join *spec.Spec) *spec.Error {
	if join.Match == "" {
		return spec.Mistake("match", "match is empty: use one, all or collect")
	}
	file, sources, tables := words("match", string(join.Match), "duplicates", string(join.Duplicates)), words(), words()
	seen := map[string]bool{}
	for i, input := range spec.Inputs(join) {
		own := words("unmatched", string(input.Unmatched), "format", string(input.Format), "pick", string(input.Pick))
		if t := spec.TableOf(join, i); t != nil && t.Filtered != "" {
			addEntry(own, "filtered", word(string(t.Filtered)))
		}
		if input.Each != (spec.Each{}) {
			steps := &yaml.Node{Kind: yaml.SequenceNode}
			for _, entry := range spec.EachEntries(input.Each) {
				steps.Content = append(steps.Content, word(entry))
			}
			addEntry(own, "each", steps)
		}
		if seen[input.Name] {
			return spec.Mistake(spec.InputPath(join, i), fmt.Sprintf("the name %q is used twice: rename one of them", spec.Shorten(input.Name)))
		}
		if seen[input.Name] = true; spec.KindOf(join, i) == spec.SourceInput {
			addEntry(sources, input.Name, own)
		} else {
			addEntry(tables, input.Name, own)
		}
	}
	addEntry(file, "sources", sources)
	addEntry(file, "tables", tables)
	return draft{defaults()}.setter().set(value{Node: file, lines: newLayout()})
}

func word(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// words makes a mapping of names and values, without those that are empty.
func words(pairs ...string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			addEntry(node, pair[0], word(pair[1]))
		}
	}
	return node
}

func addEntry(to *yaml.Node, name string, node *yaml.Node) {
	to.Content = append(to.Content, word(name), node)
}

// checkNumbers refuses numbers that are outside the ranges that a running join can handle.
func checkNumbers(join *spec.Spec) *spec.Error {
	const longest = spec.MaxDuration
	bad := cmp.Or(
		within("shards", join.Shards, 1, math.MaxUint16), within("retries", join.Retries, 0, math.MaxUint16),
		within("replicas", join.Replicas, 0, maxReplicas), within("output.pack", join.Output.Pack, 0, math.MaxInt),
		within("max_waiting", join.MaxWaiting, 0, math.MaxInt64), within("max_bytes", join.MaxBytes, -1, math.MaxInt64),
		within("timeout", join.Timeout, 0, longest), within("lateness", join.Lateness, 0, longest), within("idle", join.Idle, 0, longest),
		within("keep", join.Keep, 0, math.MaxInt64), within("output.max_age", join.Output.MaxAge, 0, math.MaxInt64),
	)
	for i, input := range spec.Inputs(join) {
		path := spec.InputPath(join, i)
		bad = cmp.Or(bad, within(path+".before", input.Before, -longest, longest), within(path+".after", input.After, -longest, longest),
			within(path+".dedupe.within", input.Dedupe.Within, 0, longest))
		if t := spec.TableOf(join, i); t != nil {
			bad = cmp.Or(bad, within(path+".wait", t.Wait, 0, longest), within(path+".expire", t.Expire, 0, longest),
				within(path+".max_held", t.MaxHeld, 0, math.MaxInt64))
		}
	}
	return bad
}

func within[N int | int64 | time.Duration](setting string, n, least, most N) *spec.Error {
	switch {
	case n < least:
		return spec.Mistake(setting, fmt.Sprintf("%s is %v: use at least %v", setting, n, least))
	case n > most:
		return spec.Mistake(setting, fmt.Sprintf("%s is %v: use at most %v", setting, n, most))
	}
	return nil
}

func checkDescriptors(join *spec.Spec) *spec.Error {
	for i, input := range spec.Inputs(join) {
		if input.Format != spec.FormatProtobuf || len(input.Proto.Descriptor) == 0 {
			continue
		}
		if _, err := protobuf.Open(input.Proto.Descriptor, input.Proto.Message); err != nil {
			return spec.Mistake(spec.InputPath(join, i)+".proto", fmt.Sprintf("%s.proto: %v", spec.InputPath(join, i), err))
		}
	}
	return nil
}

// layoutOf returns the layout that a file with these settings would have. It also clears the values
// in join that follow from other settings, so that they can be worked out again.
func layoutOf(join *spec.Spec) *layout {
	set := newLayout()
	set.built = true
	for i, input := range spec.Inputs(join) {
		path, from := spec.InputPath(join, i), &input.From
		if from.Join != "" {
			from.Subject, from.Stream = "", ""
		}
		from.Start = cmp.Or(from.Start, "all")
		if t := spec.TableOf(join, i); t != nil && t.Bucket != "" {
			set.settings[path+".bucket"] = 1
		} else if from.Subject != "" || from.Join != "" {
			set.settings[path+".from"] = 1
		}
	}
	return set
}

// checkFilledIn refuses join if it lacks a value that the parser would have filled in. completed is
// a copy of join with those values filled in.
func checkFilledIn(join, completed *spec.Spec) *spec.Error {
	for i, want := range spec.Inputs(completed) {
		has, path := spec.Input(join, i), spec.InputPath(join, i)
		unfilled := func(setting string, is, follows any) *spec.Error {
			return spec.Mistake(path+"."+setting, fmt.Sprintf(
				"%s.%s is %q, but the other settings make it %q: set it so, or use join.Parse, which fills it in", path, setting, is, follows))
		}
		switch t := spec.TableOf(join, i); {
		case len(want.Key) == 0 && draft{completed}.needsKey():
			return spec.Mistake(path+".key", path+".key is empty: name the fields to join on")
		case len(has.Key) == 0 && len(want.Key) > 0:
			return unfilled("key", has.Key, want.Key)
		case t != nil && len(t.By) != len(spec.TableOf(completed, i).By):
			return unfilled("by", t.By, spec.TableOf(completed, i).By)
		case has.From.Subject != want.From.Subject:
			return unfilled("from.subject", has.From.Subject, want.From.Subject)
		case has.From.Stream != want.From.Stream:
			return unfilled("from.stream", has.From.Stream, want.From.Stream)
		case has.Pick != "" && min(has.Before, has.After) < 0:
			return spec.Mistake(path+".pick", path+" has pick, and a before or after that is negative: use at least 0s")
		case has.Dedupe.Within != want.Dedupe.Within:
			return unfilled("dedupe.within", has.Dedupe.Within, want.Dedupe.Within)
		case t != nil && len(t.Hold) > 0:
			return spec.Mistake(path, path+" has hold, which applies only to sources: use fields")
		case t != nil && len(t.Dedupe.By) > 0:
			return spec.Mistake(path, path+" has dedupe, which applies only to sources: remove it")
		}
	}
	return nil
}
