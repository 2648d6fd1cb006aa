package joinfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

var (
	joinName   = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)
	sourceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	plainName  = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	streamName = regexp.MustCompile(`^[^\s\pC.*>/\\]*$`)
	// A subject is tokens between dots; * stands for one, a last > for the rest.
	subjectFilter = regexp.MustCompile(`^((\*|[^\s\pC.*>]+)\.)*(\*|>|[^\s\pC.*>]+)$`)
)

// complete fills in the settings that follow from others, and checks that all
// of them agree.
func (s draft) complete(set *layout) *spec.Error {
	switch {
	case s.Name == "" && !set.built:
		return spec.Mistake("name", `the join has no name: add one, such as "name: orders"`)
	case !joinName.MatchString(s.Name) && !set.built:
		return spec.Mistake("name", fmt.Sprintf("name %q must be 1 to 64 letters, digits and -", spec.Shorten(s.Name)))
	case len(s.Sources)+len(s.Tables) == 0:
		return spec.Mistake("sources", `a join needs at least one source: add one, such as "sources: {orders: {}}". A view needs tables instead`)
	case s.Output.Create && s.Output.Subject == "" && s.Output.Dead == "":
		return spec.Mistake("output.create", "create makes a stream for output.subject or output.dead: add a subject, or remove it")
	}
	if bad := cmp.Or(s.completeWindows(set), s.completeView(set)); bad != nil {
		return bad
	}
	for i := range s.Tables {
		if bad := s.completeTable(&s.Tables[i], set); bad != nil {
			return bad
		}
	}
	if len(s.Sources) == 1 {
		if bad := s.completeSingleSource(set); bad != nil {
			return bad
		}
	}
	for i := range spec.Inputs(s.Spec) {
		if bad := s.completeInput(i, set); bad != nil {
			return bad
		}
	}
	for i := range s.Sources {
		if bad := s.completeSource(i, set); bad != nil {
			return bad
		}
	}
	for i := range s.Tables {
		if bad := s.completeSharing(&s.Tables[i]); bad != nil {
			return bad
		}
	}
	if bad := s.completeMode(set); bad != nil {
		return bad
	}
	for i := range s.Sources {
		if dedupe := &s.Sources[i].Dedupe; dedupe.By != nil && dedupe.Within == 0 {
			// Cover a whole window, or two copies of a record at its two ends would land in one
			// row.
			dedupe.Within = max(spec.WholeWait(s.Spec), min(s.Sources[i].Before+s.Sources[i].After, spec.MaxDuration), 2*time.Minute)
		}
	}
	return s.completeKeys(set)
}

func (s draft) completeMode(set *layout) *spec.Error {
	for _, name := range []string{"lateness", "idle"} {
		if set.has(name) && !s.Timed() {
			return spec.Mistake(name, name+" applies only when the sources name a time field: add time to each, or remove it")
		}
	}
	if s.Match != spec.MatchOne {
		for _, name := range []string{"retries", "duplicates"} {
			if set.has(name) {
				return spec.Mistake(name, fmt.Sprintf("%s applies only to match: one, and this is match: %s: remove it", name, s.Match))
			}
		}
		s.Retries = 0
		return nil
	}
	if set.has("timeout") && !set.has("retries") {
		return spec.Mistake("timeout", fmt.Sprintf(
			`timeout needs retries beside it: add "retries: 0" to wait %s in all, or "retries: 2" to wait %s`,
			s.Timeout, 3*s.Timeout))
	}
	if s.Timeout > spec.MaxDuration/time.Duration(s.Retries+1) {
		return spec.Mistake("retries", "the whole wait, timeout × (retries + 1), is over 3650d: lower one of them")
	}
	return nil
}

const feedByFrom = "To feed one of them from a file, give it a subject of its own with from.create, as in from: {subject: files.in, create: true}"

// completeInput completes and checks the settings that sources and tables have in common.
func (s draft) completeInput(i int, set *layout) *spec.Error {
	source, path := spec.Input(s.Spec, i), spec.InputPath(s.Spec, i)
	kind, _, _ := strings.Cut(path, "s.")
	routed := set.readsNATS(path)
	// Expressions also use time_format and time_zone to read times.
	readsTimes := set.built || source.Time != "" || source.Where != "" || s.Where != "" || len(source.Compute)+len(s.Compute) > 0
	switch first := spec.Input(s.Spec, 0).Name; {
	case !sourceName.MatchString(source.Name) && !set.built:
		return spec.Mistake(path, fmt.Sprintf("%s name %q must be 1 to 64 letters, digits, - and _", kind, spec.Shorten(source.Name)))
	case source.TimeFormat != "" && !readsTimes:
		return spec.Mistake(path+".time_format", "time_format needs a time field to read: add time, or remove it")
	case source.TimeZone != "" && !readsTimes:
		return spec.Mistake(path+".time_zone", "time_zone needs a time field to read: add time, or remove it")
	case routed == set.readsNATS(spec.InputPath(s.Spec, 0)):
	case kind == "table":
		return spec.Mistake(path, fmt.Sprintf("only one of %s and %s is read from NATS: give every source a from and every table a from or a bucket, or none. "+feedByFrom, first, source.Name))
	default:
		return spec.Mistake(path, fmt.Sprintf("only one of %s and %s has from: give every source a from, or none. "+feedByFrom, first, source.Name))
	}
	if set.has(path + ".from") {
		if bad := completeFrom(&source.From, path+".from", s.Name); bad != nil {
			return bad
		}
	}
	return checkFormat(source, path, set)
}

func (s draft) completeSource(i int, set *layout) *spec.Error {
	source, first := &s.Sources[i], &s.Sources[0]
	path := "sources." + source.Name
	switch {
	case (source.Time == "") != (first.Time == ""):
		return spec.Mistake(path, fmt.Sprintf("only one of %s and %s names a time: give every source a time, or none", first.Name, source.Name))
	case i == spec.Anchor && source.Optional && (s.Match == spec.MatchCollect || s.Match == spec.MatchAll && len(s.Sources) > 2):
		return spec.Mistake(path+".optional", "the first source may be optional only with match: one, or with match: all and two sources: put a required source first")
	case source.Pick != "" && i == spec.Anchor:
		return spec.Mistake(path+".pick", "pick cannot be set on the first source, whose records the partners are picked for: set it on another")
	case source.Pick != "" && s.Match == spec.MatchOne:
		return spec.Mistake(path+".pick", `pick applies only to match: all and match: collect: add "match: all", or remove it`)
	}
	return s.completeWindow(i, path, set)
}

func (s draft) completeWindow(i int, path string, set *layout) *spec.Error {
	bounds := []*time.Duration{&s.Sources[i].Before, &s.Sources[i].After}
	for b, name := range []string{"before", "after"} {
		given := set.has(path + "." + name)
		switch {
		case given && s.Match == spec.MatchOne:
			return spec.Mistake(path+"."+name, name+" applies only to match: all and match: collect: change match, or use timeout")
		case given && i == spec.Anchor:
			return spec.Mistake(path+"."+name, name+" cannot be set on the first source, which windows are measured from: set it on the others")
		case !given && i != spec.Anchor && s.Match != spec.MatchOne:
			*bounds[b] = s.Timeout
		}
	}
	return nil
}

func completeFrom(f *spec.From, path, join string) *spec.Error {
	switch {
	case f.Join == "":
	case !joinName.MatchString(f.Join):
		return spec.Mistake(path+".join", fmt.Sprintf("%q is not a join's name, which has 1 to 64 letters, digits and -", spec.Shorten(f.Join)))
	case f.Join == join:
		return spec.Mistake(path+".join", "a join cannot read its own rows: name another")
	case f.Subject != "" || f.Stream != "" || f.Create:
		return spec.Mistake(path+".join", "join says where the rows are: remove subject, stream and create")
	default:
		f.Subject, f.Stream = names.Rows(f.Join), names.OutStream(f.Join)
	}
	_, startOK := f.StartTime(time.Time{})
	switch {
	case f.Subject == "":
		return spec.Mistake(path, `from needs a subject, such as "subject: orders.created"`)
	case !subjectFilter.MatchString(f.Subject):
		return spec.Mistake(path+".subject", fmt.Sprintf("%q is not a subject: use tokens between dots, with * for one token or a last > for the rest", spec.Shorten(f.Subject)))
	case f.Subject == ">" || strings.HasPrefix(f.Subject, names.Own(join)):
		return spec.Mistake(path+".subject", fmt.Sprintf("%q would read this join's own messages: name your producers' subject", f.Subject))
	case slices.ContainsFunc(spec.NamedStreams(*f), func(name string) bool { return !streamName.MatchString(name) }):
		return spec.Mistake(path+".stream", fmt.Sprintf("%q is not a stream name: correct it, or leave it out to have it looked up", spec.Shorten(f.Stream)))
	case !startOK:
		return spec.Mistake(path+".start", fmt.Sprintf("start is %q: use all, new, a time such as 2024-03-04T10:00:00Z, or a duration such as 12h", spec.Shorten(f.Start)))
	}
	return nil
}

// completeKeys gives each source its key: its own, the join's, or the fields
// that all sources share.
func (s draft) completeKeys(set *layout) *spec.Error {
	if spec.FormOf(s.Spec) == spec.FormView {
		return nil
	}
	keyless := func(source spec.Source) bool { return source.Key == nil }
	if s.Key == nil && s.needsKey() && slices.ContainsFunc(s.Sources, keyless) {
		if s.Key, s.KeyInferred = s.sharedFields(), true; len(s.Key) == 0 {
			return spec.Mistake("sources", `the sources share no field, so there is no key to join on: add "key: FIELD", or list it in every source's fields`)
		}
	}
	first := &s.Sources[0]
	for i := range s.Sources {
		source := &s.Sources[i]
		if source.Key == nil {
			source.Key = s.Key
		}
		if len(source.Key) != len(first.Key) {
			return spec.Mistake("sources."+source.Name+".key", fmt.Sprintf(
				"the key of %s is %v but that of %s is %v: give them as many fields, in the same order",
				first.Name, first.Key, source.Name, source.Key))
		}
	}
	if len(s.Key) > len(first.Key) || s.Key != nil && len(s.Key) < len(first.Key) && !set.built {
		return spec.Mistake("key", fmt.Sprintf("key is %v but every source has its own, such as %v: remove it", s.Key, first.Key))
	}
	if spec.Keyless(s.Spec) && !set.has("shards") && !set.built { // the others would get no record
		s.Shards = 1
	}
	return nil
}

// needsKey reports whether the join has anything to match a record with. A window can do without a key.
func (s draft) needsKey() bool {
	return len(s.Sources)+len(s.Tables) > 1 && spec.FormOf(s.Spec) != spec.FormWindow
}

func (s draft) sharedFields() []string {
	shared := slices.Compact(slices.Sorted(slices.Values(s.Sources[0].Fields)))
	for _, source := range s.Sources[1:] {
		shared = slices.DeleteFunc(shared, func(name string) bool { return !slices.Contains(source.Fields, name) })
	}
	return shared
}
