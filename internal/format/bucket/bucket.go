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

// Settings are those in force: the last that all of a join's workers had, or else
// those that it was created with.
type Settings struct {
	Version version.Number `json:"version"`
	Spec    *spec.Spec     `json:"spec"`
	Origins []Origin       `json:"origins,omitempty"`
	// Created tells the join from a deleted one of its name. Versions 1 and 2 leave it out.
	Created time.Time `json:"created,omitzero"`
	// File is set where Spec has not the fingerprint of the workers' file, because the
	// streams are not as that says.
	File string `json:"file,omitempty"`
}

// Fingerprint is that of the file that the settings came from.
func (s *Settings) Fingerprint() string { return cmp.Or(s.File, spec.Fingerprint(s.Spec)) }

// Origin is where a source with from is read, as settled when the join was created.
type Origin struct {
	Stream string `json:"stream"`
	// Start is the first sequence to read.
	Start uint64 `json:"start"`
	// Last was the stream's last sequence. Holes up to it are not the join's loss.
	Last uint64 `json:"last"`
	// Stamp is when that was stored, in Unix nanoseconds, if a Start after the first sequence needs it
	// to tell a stream that has gone back since.
	Stamp int64 `json:"stamp,omitempty"`
}

// DecodeSettings reads the stored settings of the named join.
func DecodeSettings(name string, data []byte) (*Settings, error) {
	var stored Settings
	err := json.Unmarshal(data, &stored)
	switch {
	case stored.Version > version.Newest:
		return nil, fmt.Errorf("join %q was created by a newer release of jetjoin (settings format %d; this one reads up to %d)",
			name, stored.Version, version.Newest)
	case err != nil || stored.Spec == nil || len(stored.Spec.Sources) == 0 || stored.Spec.Routed() && len(stored.Origins) != len(spec.Inputs(stored.Spec)):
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
	// Slots are the places, among the jobs that are spread over the fleet, of those
	// that it may take. Empty means any.
	Slots []int `json:"shards,omitempty"`
	// Leaving says that it takes no job.
	Leaving bool `json:"leaving,omitempty"`
	// Version is the newest that it reads.
	Version version.Number `json:"reads"`
	// Blocked says why it can store no rows or bundles, if it cannot.
	Blocked string `json:"blocked,omitempty"`
	// Troubles says why it fails at a job, is stuck at it or cannot read it. Declines are the jobs
	// that it leaves to others for that.
	Troubles map[string]string `json:"troubles,omitempty"`
	Declines []string          `json:"declines,omitempty"`
	// Vacant is the server's time since which it has not seen every job with a holder.
	Vacant time.Time `json:"vacant,omitzero"`
	// File is the [spec.Fingerprint] of its settings, and Started the server's time of
	// its first beat.
	File    string    `json:"file,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Growing are its jobs whose backlog keeps growing.
	Growing []string `json:"growing,omitempty"`
	// Departures are the last that it has seen.
	Departures []Departure `json:"departures,omitempty"`
}

// Departure is the end of a member.
type Departure struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	At      time.Time `json:"at"`
	// Silent says that it did not leave: it was killed, frozen or cut off.
	Silent bool `json:"silent,omitempty"`
	// Started is that of a silent member. Crashes counts the silent departures in a row that
	// end with this one, each of a member that started after the one before had gone.
	Started time.Time `json:"started,omitzero"`
	Crashes int       `json:"crashes,omitempty"`
}
