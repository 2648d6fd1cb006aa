package source

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
)

// CheckReadable refuses a user's stream that reading would change.
func CheckReadable(info *jetstream.StreamInfo) error {
	switch info.Config.Retention {
	case jetstream.WorkQueuePolicy:
		return fmt.Errorf("stream %s is a work queue, so reading it would take messages from its other consumers: "+
			"stop those, make a mirror of it with limits retention, which takes over its messages, and name the mirror in from.stream; "+
			"then give those consumers a new work queue that sources the mirror", info.Config.Name)
	case jetstream.InterestPolicy:
		return fmt.Errorf("stream %s has interest retention, so reading it would change what it keeps, and it would not keep records while workers are down: "+
			"change its retention to limits, with a max_age, as nats stream edit %[1]s --retention limits --max-age 7d does", info.Config.Name)
	default:
		return nil
	}
}

// CheckStored refuses a subject that a stream stores no new message under.
func CheckStored(config *jetstream.StreamConfig, subject string) error {
	all := pattern.StoredAs(config, ">")
	if len(all) == 0 || pattern.MayStore(config, subject) {
		return nil // a stream that takes nothing in is an archive, which may hold anything
	}
	if renamed := pattern.StoredAs(config, subject); len(renamed) > 0 {
		return fmt.Errorf("stream %s stores the subject %s as %s: put that in from.subject, and %[1]s in from.stream",
			config.Name, subject, strings.Join(renamed, " and "))
	}
	return fmt.Errorf("stream %s does not hold the subject %s, but %s: correct from.subject or from.stream", config.Name, subject, strings.Join(all, ", "))
}
