package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// Rules says which version of the rules a join decides by.
type Rules struct {
	// Version is the one in force. Wanted, if higher, starts once Behind is empty.
	Version format.Version `json:"version"`
	Wanted  format.Version `json:"wanted"`
	// Newest is the highest that the reporting program knows.
	Newest format.Version `json:"newest"`
	// Behind has the IDs of the living workers that do not know Wanted.
	Behind []string `json:"behind,omitempty"`
}

// RulesOf returns the rules of a join that has the given workers.
func RulesOf(ctx context.Context, s *store.Store, roster fleet.Roster) (Rules, error) {
	rules, err := fleet.Rules(ctx, s, roster)
	return Rules{rules.Agreed, rules.Wanted, format.Newest, roster.Behind(rules.Wanted)}, err
}

// Notes has a sentence for anything about the rules that someone could act on.
func (r Rules) Notes() []string {
	behind := strings.Join(r.Behind, ", ")
	switch {
	case behind != "" && r.Wanted > r.Version:
		return []string{fmt.Sprintf("the join changes from rules %d to %d once every worker knows them: upgrade %s", r.Version, r.Wanted, behind)}
	case behind != "":
		return []string{fmt.Sprintf("the join has rules %d, so workers of an earlier release do no work: upgrade or stop %s", r.Version, behind)}
	case r.Wanted < r.Newest:
		return []string{fmt.Sprintf("the join keeps rules %d, so it can still be rolled back: worker apply -c FILE raises it to %d", r.Version, r.Newest)}
	}
	return nil
}
