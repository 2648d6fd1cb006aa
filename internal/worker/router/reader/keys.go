package reader

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// leastScanPause is the least time between two scans of a bucket's keys. The pause is also at least scanShare
// times as long as the last scan took.
const leastScanPause, scanShare = 5 * time.Second, 50

// keyIndex has the keys that the router has read in one load of a bucket. It serves to find that
// the bucket has lost a key without a trace, as when its stream is purged or a marker has gone unread.
//
// If the stream has fewer subjects than the index, another goroutine scans the bucket, and the bucket
// is loaded again if a value is gone that should be there. A new router starts with a scan, and
// with the number of keys in its cursor.
type keyIndex struct {
	keys    map[uint64]keyState // by the hash of their subjects
	lasting uint64              // keys whose values never expire
	// inherited describes the keys that earlier routers read. It is nil once a scan has added them to keys.
	inherited *inheritedKeys
	removed   uint64 // messages that the stream had lost by the last scan

	wanted   Signal
	scans    chan *keyScan
	asked    bool
	pending  *keyScan // a finished scan, used once the reader has passed the scan's end
	nextScan time.Time
}

// keyState is what the index keeps of a key's last message.
type keyState struct {
	seq uint64
	// expires is when its value goes, in Unix nanoseconds: zero for a marker, and never for no TTL.
	expires int64
}

const never = math.MaxInt64

// inheritedKeys is what a new router learns from the stored cursors about a bucket that earlier routers read.
type inheritedKeys struct {
	before, keys, messages uint64 // the furthest cursor, and its counts
	// suspect says that the bucket is to be loaded again if the first scan cannot account for those counts.
	suspect bool
}

var subjectSeed = maphash.MakeSeed()

func newKeyIndex() *keyIndex { return &keyIndex{keys: map[uint64]keyState{}} }

func stateOf(e *shardlog.Entry, maxAge time.Duration) (subject uint64, _ keyState) {
	state := keyState{seq: e.Seq}
	if !shardlog.IsMarker(e) {
		if state.expires = never; lifeOf(e, maxAge) > 0 {
			state.expires = e.Stamp.Add(lifeOf(e, maxAge)).UnixNano()
		}
	}
	return maphash.String(subjectSeed, e.Subject), state
}

// note records state as the last message of a key, unless the index has a later message of that key.
func (k *keyIndex) note(subject uint64, state keyState) {
	was := k.keys[subject]
	if was.seq >= state.seq {
		return
	}
	if was.expires == never {
		k.lasting--
	}
	if k.keys[subject] = state; state.expires == never {
		k.lasting++
	}
}

// reconcile compares the index with a scan. It removes from the index the keys that expired or were deleted in
// the normal way, and reports whether the bucket has lost any key for another reason.
func (k *keyIndex) reconcile(found *keyScan) (lost bool) {
	for subject, state := range k.keys {
		switch left, there := found.keys[subject]; {
		case state.seq > found.last || left.seq >= state.seq:
		case state.expires > found.now.UnixNano(), there && state.expires == 0 && left.expires > 0:
			return true // a value has gone, or a marker has and left an earlier value
		default:
			delete(k.keys, subject)
		}
	}
	return false
}

// inheritKeys begins the keyIndex of a router that has just started.
func (b *Bucket) inheritKeys() {
	k := newKeyIndex()
	if b.keys = k; b.stored.Seq <= 1 {
		return
	}
	fewer, expires := b.extent.Subjects() < b.Cursor.Keys, b.extent.MaxAge > 0 || b.extent.OwnTTLs || b.extent.Evicts
	k.inherited = &inheritedKeys{before: b.stored.Seq, keys: b.Cursor.Keys, messages: b.Cursor.Keys + b.Cursor.Revisions}
	switch {
	case b.isHistory():
		k.inherited.suspect = fewer && !expires
	case fewer && !expires:
		b.stale = true
	default:
		k.inherited.suspect = b.unreadFor() > b.trustedFor()
	}
}

// checkKeys compares a finished scan with the key index, and marks the table stale if a key was lost. It asks
// for a new scan if the router has just started, or if the stream's counts suggest a loss.
func (b *Bucket) checkKeys() {
	k := b.keys
	if k.pending == nil && len(k.scans) > 0 {
		k.pending = <-k.scans
	}
	if found := k.pending; found != nil && b.Cursor.Seq > found.end && !b.readsAhead() {
		if k.inherited != nil {
			b.addInheritedKeys(found)
		} else {
			k.nextScan = time.Now().Add(max(leastScanPause, scanShare*found.took))
		}
		b.stale = b.stale || k.reconcile(found)
		k.pending, k.asked, k.removed = nil, false, found.removed
	}
	// The extent may be older than the last keys. With a history, a key may have lost only its last value.
	fewer := b.Cursor.Seq <= b.extent.Last+1 && b.extent.Subjects() < uint64(len(k.keys))
	thinned := b.extent.History != 1 && b.extent.Last-b.extent.Messages() > k.removed
	if !k.asked && (k.inherited != nil || !b.readsAhead() && (fewer || thinned) && time.Now().After(k.nextScan)) {
		k.asked = true
		k.wanted.Raise()
	}
}

// addInheritedKeys adds to the keyIndex the keys that earlier routers read, as the first scan found them. The
// scan may find fewer such keys than those routers counted. A missing key may merely have been overwritten,
// but it may also have been removed while another key was added. So if the bucket was already suspect, a
// reload is scheduled.
func (b *Bucket) addInheritedKeys(found *keyScan) {
	k := b.keys
	for subject, state := range found.earlier {
		k.note(subject, state)
	}
	if k.inherited.suspect && (uint64(len(found.earlier)) < k.inherited.keys || found.explained < k.inherited.messages) {
		b.reloadLater()
	}
	k.inherited = nil
}
