package plan

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/store"
)

// Lines words the plan.
func (p *Plan) Lines() (lines []string) {
	switch {
	case !p.Exists:
		return []string{fmt.Sprintf("join %s does not exist on this server: worker run would create it", p.Join)}
	case len(p.Changes) == 0:
		lines = []string{fmt.Sprintf("join %s: no difference from the running settings", p.Join)}
	default:
		lines = []string{fmt.Sprintf("join %s: %s", p.Join, english.Plural(len(p.Changes), "difference", ""))}
	}
	for _, c := range p.Changes {
		lines = append(lines, "  "+c.String(), "    "+c.Effect())
	}
	for _, note := range p.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

func (c Change) String() string { return fmt.Sprintf("%s: %s -> %s", c.Setting, c.From, c.To) }

// Effect says when a change is made, and what it deletes.
func (c Change) Effect() string {
	switch {
	case c.By == ByNothing:
		return "refused: " + c.Refused
	case c.By == ByApply:
		return "only worker apply --yes sets it: it deletes " + c.Loss()
	case c.By == ByRun:
		return "the first worker that starts with this file sets it, and so does worker apply"
	case c.MessagesDeleted > 0:
		return fmt.Sprintf("each shard changes when a worker with this file takes it, which deletes up to %s of settled input", c.messages())
	}
	return "each shard changes when a worker with this file takes it"
}

// Loss words what a change that needs confirming deletes.
func (c Change) Loss() string {
	if c.Setting == store.SettingMaxBytes {
		return fmt.Sprintf("the oldest rows and dead letters, about %s", c.messages())
	}
	return fmt.Sprintf("%s of rows and dead letters at once, and every other at the age of %s", c.messages(), c.To)
}

func (c Change) messages() string {
	return english.Plural(int(c.MessagesDeleted), "stored message", "")
}
