// Package backup copies a running join to a directory, and puts it back on a server.
//
// JetStream's own backups will not do. They copy each stream at a different moment, and
// the copy of the output stream lacks every mark that was replaced during the copying.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

const (
	// version is the format version of the manifest and of the files that it lists.
	version = 1
	// The manifest gets its name last, so a directory that has one has a whole backup.
	manifestName, unfinishedName = "manifest.json", "manifest.unfinished"
)

// manifest says what a backup holds.
type manifest struct {
	Join  string    `json:"join"`
	Taken time.Time `json:"taken"`
	// Whole is the sequence up to which the output has every row and dead letter.
	Whole uint64            `json:"whole"`
	Keys  map[string][]byte `json:"keys"`

	Bucket  jetstream.StreamConfig `json:"bucket"`
	Objects jetstream.StreamConfig `json:"objects"`
	// Snapshots has, by shard, the snapshot that the shard's mark names.
	Snapshots []snapshot `json:"snapshots"`
	Output    stream     `json:"output"`
	// Inputs are the shards' logs, in order, and then the streams that from.create made.
	Inputs []stream `json:"inputs"`
	// Places has an entry for each source or table that the router reads.
	Places []place `json:"places,omitempty"`
}

type snapshot struct {
	Name string `json:"name,omitempty"` // empty for none
	File file   `json:"file,omitzero"`
	// Cold are the files that the snapshot lists.
	Cold []coldFile `json:"cold,omitempty"`
}

// stream is a backed-up stream: its config, and the files that hold its messages from sequence First to Last,
// both included.
type stream struct {
	Config jetstream.StreamConfig `json:"config"`
	First  uint64                 `json:"first"`
	Last   uint64                 `json:"last"`
	Files  []file                 `json:"files,omitempty"`
}

// place is where the router goes on in a stream.
type place struct {
	Stream string `json:"stream"`
	// Next is the first sequence that some shard still needs. It is zero for another
	// join's rows, which are read shard by shard.
	Next uint64 `json:"next"`
	// Furthest is the cursor of the shard that has been sent the most of the stream.
	Furthest shardlog.Cursor `json:"furthest"`
}

func (m *manifest) streams() []stream { return slices.Concat(m.Inputs, []stream{m.Output}) }

func (m *manifest) files() (files []file) {
	for _, s := range m.Snapshots {
		if s.Name != "" {
			files = append(files, s.File)
		}
		for _, f := range s.Cold {
			files = append(files, f.Copy)
		}
	}
	for _, s := range m.streams() {
		files = append(files, s.Files...)
	}
	return files
}

// envelope gives the manifest a checksum of its own, taken over the manifest's compact JSON.
type envelope struct {
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Backup  json.RawMessage `json:"backup"`
}

func sumOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (m *manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(envelope{version, sumOf(body), body}, "", " ")
}

func readManifest(dir *os.Root) (*manifest, error) {
	data, err := dir.ReadFile(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s, so it is no backup, or one that was cut off", manifestName)
	} else if err != nil {
		return nil, err
	}
	var e envelope
	var body bytes.Buffer
	var m manifest
	if err = json.Unmarshal(data, &e); e.Version > version {
		return nil, fmt.Errorf("it was made by a newer release of jetjoin (format %d; this one reads up to %d): upgrade to restore it", e.Version, version)
	}
	if err != nil || e.Version < 1 || json.Compact(&body, e.Backup) != nil || sumOf(body.Bytes()) != e.SHA256 || json.Unmarshal(e.Backup, &m) != nil {
		return nil, fmt.Errorf("%s is damaged", manifestName)
	}
	return &m, nil
}
