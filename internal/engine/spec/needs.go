package spec

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/format"
)

// later lists the settings that the first release does not have. Each takes the
// version that a worker must know to decide rightly with it.
var later = []struct {
	setting string // as in the stored JSON, with all that is under it
	takes   format.Version
	used    func(*Spec) bool
}{
	// These are about files, so a worker that ignores them decides the same.
	{"sources.encoding", format.First, inSource(func(s *Source) bool { return s.Encoding != "" })},
	{"sources.columns", format.First, inSource(func(s *Source) bool { return len(s.Columns) > 0 })},
	{"sources.escape", format.First, inSource(func(s *Source) bool { return s.Escape != "" })},

	{"sources.time_zone", format.Second, inSource(func(s *Source) bool { return s.TimeZone != "" })},
	// The first release has the setting, but not all its values.
	{"sources.time_format", format.Second, inSource(func(s *Source) bool {
		f, _ := eventtime.ParseFormat(s.TimeFormat)
		return f.Needs() == format.Second
	})},
	{"sources.format", format.Second, inSource(func(s *Source) bool { return s.Format != FormatJSON })},
	{"sources.proto", format.Second, inSource(func(s *Source) bool { return s.Format == FormatProtobuf })},
	{"sources.each", format.Second, inSource(func(s *Source) bool { return s.Each != Each{} })},
	{"sources.compute", format.Second, inSource(func(s *Source) bool { return len(s.Compute) > 0 })},
	{"sources.where", format.Second, inSource(func(s *Source) bool { return s.Where != "" })},
	{"sources.dedupe", format.Second, inSource(func(s *Source) bool { return len(s.Dedupe.By) > 0 })},
	{"sources.from.join", format.Second, inSource(func(s *Source) bool { return s.From.Join != "" })},
	{"tables", format.Second, func(s *Spec) bool { return len(s.Tables) > 0 }},
	{"compute", format.Second, func(s *Spec) bool { return len(s.Compute) > 0 }},
	{"where", format.Second, func(s *Spec) bool { return s.Where != "" }},
	{"output.subject", format.Second, func(s *Spec) bool { return s.Output.Subject != "" }},
	{"output.create", format.Second, func(s *Spec) bool { return s.Output.Create }},
}

func inSource(used func(*Source) bool) func(*Spec) bool {
	return func(s *Spec) bool {
		return slices.ContainsFunc(s.Sources, func(source Source) bool { return used(&source) })
	}
}

// Needs returns the lowest version that can say all of a join's settings.
func Needs(s *Spec) format.Version {
	needs := format.First
	for _, l := range later {
		if l.used(s) {
			needs = max(needs, l.takes)
		}
	}
	return needs
}

// FeedingNeeds returns the lowest version that a producer must know to send each record
// to its shard.
func FeedingNeeds(s *Spec) format.Version {
	if !s.Routed() && (len(s.Tables) > 0 || inSource(func(s *Source) bool { return Placing(s) != nil })(s)) {
		return format.Second
	}
	return format.First
}
