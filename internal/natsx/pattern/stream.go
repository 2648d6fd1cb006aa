package pattern

import (
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// intake lists the ways by which messages enter a stream: its subjects, its mirror and its sources. A message
// that matches none of them is not stored.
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

// StoredAs returns patterns that cover the subjects under which a stream stores messages, after its
// transforms. It considers the messages whose original subject matches published, whether they are published
// to this stream or to a stream that it copies from.
func StoredAs(config *jetstream.StreamConfig, published string) (patterns []string) {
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
			if Within(entering, t.input()) {
				continue
			}
		}
		patterns = append(patterns, entering)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// StoresOnly reports whether all that a stream stores matches a subject.
func StoresOnly(config *jetstream.StreamConfig, subject string) bool {
	return !slices.ContainsFunc(StoredAs(config, ">"), func(stored string) bool { return !Within(stored, subject) })
}

// MayStore reports whether a stream can store a new message under a subject.
func MayStore(config *jetstream.StreamConfig, subject string) bool {
	for _, way := range intakeOf(config) {
		entering, _ := way.apply(">")
		unchanged, stays := Intersect(entering, subject)
		if own := config.SubjectTransform; own != nil {
			t := transform{own.Source, own.Destination}
			if changed, some := t.apply(entering); some {
				if _, becomes := Intersect(changed, subject); becomes {
					return true
				}
			}
			stays = stays && !Within(unchanged, t.input())
		}
		if stays {
			return true
		}
	}
	return false
}

// StoredFrom is [StoredAs] for what is published to the stream itself, and not copied from another.
func StoredFrom(config *jetstream.StreamConfig, published string) []string {
	return StoredAs(&jetstream.StreamConfig{Subjects: config.Subjects, SubjectTransform: config.SubjectTransform}, published)
}

// CopiedAs returns patterns that cover the subjects under which a mirror or a source stores what it copies.
func CopiedAs(link *jetstream.StreamSource) []string {
	return StoredAs(&jetstream.StreamConfig{Mirror: link}, ">")
}

// CopiesAll reports whether a mirror or a source takes every subject of its origin.
func CopiesAll(link *jetstream.StreamSource) bool { return slices.Contains(copied(link).inputs(), ">") }
