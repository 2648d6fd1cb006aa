package names

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// The keys of a join's bucket.
const (
	SettingsKey = "settings"
	// UndoKey is held by a process that deletes what a failed creation left.
	UndoKey = "undo"
	// FleetKeys matches the keys that every member reads twice a second.
	FleetKeys = "fleet.>"
)

// AnySettings matches the subject of the settings in every bucket.
const AnySettings = "$KV.*." + SettingsKey

// ShardKey holds the state of a shard.
func ShardKey(shard int) string { return "shard." + strconv.Itoa(shard) }

// MemberKey holds what a member announces.
func MemberKey(session string) string { return "fleet.member." + session }

// LeaseKey holds the session of the member that has a job.
func LeaseKey(job string) string { return "fleet.lease." + job }

// RouterJob is the job of reading the user's streams.
const RouterJob = "router"

// ShardJob is the job of owning a shard.
func ShardJob(shard int) string { return strconv.Itoa(shard) }

// KVSubject is the subject that a key of the join's bucket is stored on.
func KVSubject(join, key string) string { return "$KV." + Bucket(join) + "." + key }

// Snapshot names an owner's nth snapshot. A shard's names sort by age.
func Snapshot(shard int, epoch, n uint64) string {
	return fmt.Sprintf("%d-%010d-%010d", shard, epoch, n)
}

// SnapshotEpoch returns the epoch in a snapshot's name.
func SnapshotEpoch(name string) (epoch uint64) {
	_, _ = fmt.Sscanf(name, "%d-%d-", new(int), &epoch) // zero for any other name
	return epoch
}

// ObjectChunks is where the data of an object is stored, by its id. ">" matches all.
func ObjectChunks(join, id string) string { return "$O." + Bucket(join) + ".C." + id }

// Reserve is where a join holds room in its object store. No object is described
// for it, so none shows.
func Reserve(join string) string { return ObjectChunks(join, "reserve") }

// ObjectMeta is where an object is described.
func ObjectMeta(join, name string) string {
	return "$O." + Bucket(join) + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

// ObjectMetas matches every [ObjectMeta].
func ObjectMetas(join string) string { return ObjectMeta(join, "") + ">" }

// SnapshotOn returns the snapshot that a subject of the object store belongs to,
// and whether it is one of the shard's.
func SnapshotOn(join string, shard int, subject string) (name string, ok bool) {
	name, isChunk := strings.CutPrefix(subject, ObjectChunks(join, ""))
	if !isChunk {
		decoded, _ := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, ObjectMeta(join, "")))
		name = string(decoded)
	}
	return name, strings.HasPrefix(name, strconv.Itoa(shard)+"-")
}
