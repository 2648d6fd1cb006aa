//go:build unix

package main

import (
	"slices"
	"testing"
)

func TestPlanCoversEveryKindAndMode(t *testing.T) {
	for _, run := range []faultRun{{records: 120_000}, {faults: 200, records: 5_000_000}} {
		for seed := range uint64(50) {
			rounds, err := run.plan(seed)
			if err != nil {
				t.Fatal(err)
			}
			var faults, records int
			var forwardedOn []site
			seen := map[string]bool{}
			for _, r := range rounds {
				if r.mode.name == forwarded.name {
					forwardedOn = append(forwardedOn, r.site)
				}
				if r.lane().pipeline {
					own := r.mode.faults
					if seen[r.mode.name] = true; len(own) == 0 {
						own = deck{outage}
					}
					for _, kind := range own {
						if !slices.ContainsFunc(r.script.(series), func(f fault) bool { return f.name == kind.name }) {
							t.Errorf("seed %d: %s lacks the fault %q", seed, r, kind.name)
						}
					}
					continue
				}
				seen[r.mode.name], records = true, records+r.records
				for _, f := range r.script.(series) {
					if !slices.Contains(f.sites, r.site) {
						t.Errorf("seed %d: %s has the fault %q", seed, r, f.name)
					}
					seen[f.name] = true
					faults++
				}
			}
			if !slices.Contains(forwardedOn, oneServer) || !slices.Contains(forwardedOn, threeServers) {
				t.Errorf("seed %d: the users' path runs only on %v", seed, forwardedOn)
			}
			if len(seen) != len(allModes)+len(everyKind) || faults != max(run.faults, len(everyKind)) || records != run.records {
				t.Errorf("seed %d: %+v gives %d faults over %d records, and covers only %v", seed, run, faults, records, seen)
			}
		}
	}
}
