// Package bucket is the format of the values in a join's KV bucket, which are JSON.
package bucket

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Settings are a join's settings in force: the last settings that all of its workers had,
// or else the settings that the join was created with.
type Settings struct {
	Version version.Number `json:"version"`
	Spec    *spec.Spec     `json:"spec"`
	Origins []Origin       `json:"origins,omitempty"`
	// Growths say how the join came by its number of shards, oldest first.
	Growths []names.Growth `json:"growths,omitempty"`
	// Created distinguishes the join from a deleted join that had the same name. Versions 1 and 2
	// leave it out.
	Created time.Time `json:"created,omitzero"`
	// File is the fingerprint of the workers' file. It is set only if Spec differs from that
	// file, because the file's stream settings have not been applied yet.
	File string `json:"file,omitempty"`
}

// Fingerprint returns the fingerprint of the file that the settings came from.
func (s *Settings) Fingerprint() string { return cmp.Or(s.File, spec.Fingerprint(s.Spec)) }

// DecodeSettings reads the stored settings of the named join.
func DecodeSettings(name string, data []byte) (*Settings, error) {
	var stored Settings
	err := json.Unmarshal(data, &stored)
	switch {
	case stored.Version > version.Newest:
		return nil, fmt.Errorf("join %q was created by a newer release of jetjoin (settings format %d; this one reads up to %d)",
			name, stored.Version, version.Newest)
	case err != nil || stored.Spec == nil || len(spec.Inputs(stored.Spec)) == 0 || stored.Spec.Routed() && !coverInputs(stored.Origins, stored.Spec):
		return nil, fmt.Errorf("the key %s in the bucket of join %q is not in jetjoin's format", names.SettingsKey, name)
	}
	return &stored, nil
}

// ShardState is what the bucket says of a shard that has started. It exists so that
// a lost mark is not mistaken for a new shard.
type ShardState struct {
	Version version.Number `json:"version"`
	// Stopped says why the shard has stopped on outside damage, if it has.
	Stopped string `json:"stopped,omitempty"`
}

// Member is a worker, as it describes itself.
type Member struct {
	ID string `json:"id"`
	// Slots are the numbers of the shards that the member may take. Empty means any.
	Slots []int `json:"shards,omitempty"`
	// Leaving says that the member takes no job.
	Leaving bool `json:"leaving,omitempty"`
	// Version is the newest format that the member reads.
	Version version.Number `json:"reads"`
	// Blocked says why the member can store no rows or bundles, if it cannot.
	Blocked string `json:"blocked,omitempty"`
	// Troubles says, by job, why the member fails at the job, is stuck or cannot read the job's
	// data. Declines are the jobs that the member therefore leaves to others.
	Troubles map[string]string `json:"troubles,omitempty"`
	Declines []string          `json:"declines,omitempty"`
	// Vacant is the server's time since which the member has always seen some job without a holder.
	Vacant time.Time `json:"vacant,omitzero"`
	// File is the [spec.Fingerprint] of its settings, and Started the server's time of
	// its first heartbeat.
	File    string    `json:"file,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Growing are its jobs whose backlog keeps growing.
	Growing []string `json:"growing,omitempty"`
	// Usage is zero for a member of version 1 or 2.
	Usage Usage `json:"usage,omitzero"`
	// Departures are the last members that this member has seen go.
	Departures []Departure `json:"departures,omitempty"`
}

// Departure records that a member has gone.
type Departure struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	At      time.Time `json:"at"`
	// Silent says that the member did not announce that it was leaving: it was killed, frozen or
	// cut off.
	Silent bool `json:"silent,omitempty"`
	// Started is when a silent member had started. Crashes counts the consecutive silent departures
	// up to this one, where each member started after the previous member had gone.
	Started time.Time `json:"started,omitzero"`
	Crashes int       `json:"crashes,omitempty"`
}
