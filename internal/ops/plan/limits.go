package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is what a replay cannot know.

// replayable matches the fixed settings that leave the input as it is.
var replayable = regexp.MustCompile(`^(match|sources\.[^.]+\.(key|time|compute.*))$`)

// checkReplayable refuses a file whose input is not the running join's.
func checkReplayable(running, file *spec.Spec) error {
	for _, r := range spec.Refusals(running, file) {
		if !replayable.MatchString(r.Setting) && !addsHold(r) {
			return fmt.Errorf("this file changes %s, so the kept input is not what it would read: leave out --replay, and try it with worker once", r.Setting)
		}
	}
	for i, source := range running.Sources {
		if len(source.Hold) > 0 && !samePlacing(&source, &file.Sources[i]) {
			return fmt.Errorf("this file changes the key or time of %s, whose kept input has only the fields of its hold: leave out --replay, and try it with worker once", source.Name)
		}
	}
	if len(running.Tables) > 0 && reshards(running, file) {
		return errors.New("this file moves keys to other shards than have their tables: leave out --replay, and try it with worker once")
	}
	return nil
}

// addsHold reports whether a file gives hold to a source that has kept its records whole.
func addsHold(r spec.Refusal) bool { return strings.HasSuffix(r.Setting, ".hold") && r.Was == "none" }

func samePlacing(was, now *spec.Source) bool {
	return slices.Equal(was.Key, now.Key) && was.Time == now.Time && slices.Equal(spec.Placing(was), spec.Placing(now))
}

// reshards reports whether the file may put a record in a different shard than the running settings
// do.
func reshards(running, file *spec.Spec) bool {
	return running.Shards != file.Shards || !slices.EqualFunc(running.Sources, file.Sources, func(was, now spec.Source) bool {
		return slices.Equal(was.Key, now.Key) && slices.Equal(spec.Placing(&was), spec.Placing(&now))
	})
}

func tableNotes(changes []Change, running *spec.Spec) (notes []string) {
	for _, t := range running.Tables {
		note := fmt.Sprintf("table %s is as it stands today, for both files", t.Name)
		if t.Time != "" {
			note += ", and has let go of the versions that older records would need"
		}
		if slices.ContainsFunc(changes, func(c Change) bool { return strings.HasPrefix(c.Setting, "tables."+t.Name+".") }) {
			note += ": its entries are those that the running settings let in"
		}
		notes = append(notes, note)
	}
	return notes
}

// routerDiffers reports whether the router would put other records of a source in the logs.
func routerDiffers(running, file *spec.Spec, source int) bool {
	was, now := &running.Sources[source], &file.Sources[source]
	filters := was.Where != "" && (was.Where != now.Where || !slices.Equal(was.Compute, now.Compute))
	// The parts that the setting each makes include the array only if the settings use it, so any
	// change of settings may change the parts.
	splits := was.Each != spec.Each{} && spec.Fingerprint(running) != spec.Fingerprint(file)
	return running.Routed() && (filters || splits || !slices.Equal(was.Proto.Descriptor, now.Proto.Descriptor))
}
