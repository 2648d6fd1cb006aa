package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// This works out from its config which subjects a user's stream stores.

// intake is the ways into a stream. A subject that none of them takes stays out.
type intake []transform

// copied returns what a mirror or a source takes from its origin.
func copied(link *jetstream.StreamSource) (ways intake) {
	for _, t := range link.SubjectTransforms {
		ways = append(ways, transform{t.Source, t.Destination})
	}
	if len(ways) == 0 {
		return intake{{source: link.FilterSubject}}
	}
	return ways
}

func intakeOf(config *jetstream.StreamConfig) (ways intake) {
	for _, subject := range config.Subjects {
		ways = append(ways, transform{source: subject})
	}
	for _, link := range append([]*jetstream.StreamSource{config.Mirror}, config.Sources...) {
		if link != nil {
			ways = append(ways, copied(link)...)
		}
	}
	return ways
}

func (ways intake) inputs() (patterns []string) {
	for _, way := range ways {
		patterns = append(patterns, way.input())
	}
	return patterns
}

// storedAs returns patterns that cover what a stream stores the messages under that
// are published to a pattern, there or at its origins.
func storedAs(config *jetstream.StreamConfig, published string) (patterns []string) {
	for _, way := range intakeOf(config) {
		entering, enters := way.apply(published)
		if !enters {
			continue
		}
		if own := config.SubjectTransform; own != nil {
			t := transform{own.Source, own.Destination}
			if changed, some := t.apply(entering); some {
				patterns = append(patterns, changed)
			}
			if within(entering, t.input()) {
				continue
			}
		}
		patterns = append(patterns, entering)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// storesOnly reports whether all that a stream stores matches a subject.
func storesOnly(config *jetstream.StreamConfig, subject string) bool {
	return !slices.ContainsFunc(storedAs(config, ">"), func(stored string) bool { return !within(stored, subject) })
}

// checkStored refuses a subject that a stream stores no new message under.
func checkStored(config *jetstream.StreamConfig, subject string) error {
	all := storedAs(config, ">")
	if len(all) == 0 || mayStore(config, subject) {
		return nil // a stream that takes nothing in is an archive, which may hold anything
	}
	if renamed := storedAs(config, subject); len(renamed) > 0 {
		return fmt.Errorf("stream %s stores the subject %s as %s: put that in from.subject, and %[1]s in from.stream",
			config.Name, subject, strings.Join(renamed, " and "))
	}
	return fmt.Errorf("stream %s does not hold the subject %s, but %s: correct from.subject or from.stream", config.Name, subject, strings.Join(all, ", "))
}

func mayStore(config *jetstream.StreamConfig, subject string) bool {
	for _, way := range intakeOf(config) {
		entering, _ := way.apply(">")
		unchanged, stays := intersect(entering, subject)
		if own := config.SubjectTransform; own != nil {
			t := transform{own.Source, own.Destination}
			if changed, some := t.apply(entering); some {
				if _, becomes := intersect(changed, subject); becomes {
					return true
				}
			}
			stays = stays && !within(unchanged, t.input())
		}
		if stays {
			return true
		}
	}
	return false
}
