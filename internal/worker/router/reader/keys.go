package reader

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/worker/router/keylog"
)

// leastScanPause is the least time between two scans of a bucket's keys. The pause is also at least scanShare
// times as long as the last scan took.
const leastScanPause, scanShare = 5 * time.Second, 50

// keyIndex has the keys that the router has read in one load of a bucket. It serves to find that
// the bucket has lost a key without a trace, as when its stream is purged or a marker has gone unread.
//
// If the stream has fewer subjects than the index, another goroutine scans the bucket, and the bucket
// is loaded again if a value is gone that should be there. That goroutine also counts the keys of a
// large index. A new router starts with a scan, and with the number of keys in its cursor.
type keyIndex struct {
	*keySet
	// inherited describes the keys that earlier routers read. It is nil once a scan has added them to the set.
	inherited *inheritedKeys
	// removed is how many messages the stream had lost by the last scan, and counted by the last count or scan.
	removed, counted uint64
	warned           bool // that the keys cannot be written to the disk

	wanted   chan scanRequest
	scans    chan *keyScan
	asked    bool
	pending  *keyScan // a finished scan, used once the reader has passed the scan's end
	nextScan time.Time
}

// inheritedKeys is what a new router learns from the stored cursors about a bucket that earlier routers read.
type inheritedKeys struct {
	before, keys, messages uint64 // the furthest cursor, and its counts
	// suspect says that the bucket is to be loaded again if the first scan cannot account for those counts.
	suspect bool
}

// close deletes the index's files. The scanner must have ended.
func (k *keyIndex) close() {
	if k != nil {
		k.dropScan()
		k.keySet.close()
	}
}

// dropScan forgets the scan that has been asked for. The scanner must have finished it, or ended.
func (k *keyIndex) dropScan() {
	if len(k.scans) > 0 {
		k.pending = <-k.scans
	}
	if k.pending != nil {
		k.pending.messages.Close()
	}
	k.pending, k.asked = nil, false
}

// reconcile compares the index with a scan, after adding the inherited keys as the scan found them. It removes
// from the index the keys that expired or were deleted in the normal way, and reports whether the bucket has
// lost any key for another reason.
func (k *keyIndex) reconcile(found *keyScan) (lost bool, _ error) {
	messages, scanned := found.messages.Reader(), lastMessages{}
	err := k.rewrite(func(part int, keys lastMessages) error {
		clear(scanned)
		err := messages.Read(part, func(e keylog.Entry) {
			if scanned.note(e); k.inherited != nil && e.Seq < k.inherited.before {
				keys.note(e)
			}
		})
		for key, state := range keys {
			switch left, there := scanned[key]; {
			case state.seq > found.last || left.seq >= state.seq:
			case state.expires > found.now.UnixNano(), there && state.expires == 0 && left.expires > 0:
				lost = true // a value has gone, or a marker has and left an earlier value
			default:
				delete(keys, key)
			}
		}
		return err
	})
	return lost, err
}

// beginKeys gives the bucket an empty index.
func (b *Bucket) beginKeys() {
	b.keys.close()
	b.keys = &keyIndex{keySet: newKeySet(b.keySpace)}
}

// inheritKeys begins the keyIndex of a router that has just started.
func (b *Bucket) inheritKeys() {
	if b.beginKeys(); b.stored.Seq <= 1 {
		return
	}
	k := b.keys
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

// checkKeys compares a finished scan with the key index, and marks the table stale if a key was lost.
// It then asks for the next scan, if one is due.
func (b *Bucket) checkKeys() error {
	k := b.keys
	if err := k.older.WriteErr(); err != nil && !k.warned {
		k.warned = true
		b.logger.Warn("the router keeps a bucket's keys in memory", "table", b.Input, "error", err)
	}
	if k.pending == nil && len(k.scans) > 0 {
		k.pending = <-k.scans
	}
	if found := k.pending; found != nil && b.Cursor.Seq > found.end && !b.readsAhead() {
		if err := b.useScan(found); err != nil {
			return err
		}
		k.dropScan()
	}
	switch {
	case k.asked:
	case k.isBloated(b.extent.Subjects()):
		return k.rewrite(func(int, lastMessages) error { return nil })
	default:
		b.askForScan()
	}
	return nil
}

// useScan marks the table stale if a scan shows that a key was lost.
//
// A router's first scan may find fewer of the earlier routers' keys than those routers counted. A missing key
// may merely have been overwritten, but it may also have been removed while another key was added. So if the
// bucket was already suspect, a reload is scheduled.
func (b *Bucket) useScan(found *keyScan) error {
	k := b.keys
	if k.inherited == nil {
		k.nextScan = time.Now().Add(max(leastScanPause, scanShare*found.took))
	} else if k.inherited.suspect && (found.earlierKeys < k.inherited.keys || found.explained < k.inherited.messages) {
		b.reloadLater()
	}
	if found.needless {
		return nil
	}
	lost, err := k.reconcile(found)
	if err == nil {
		b.stale, k.inherited, k.removed, k.counted = b.stale || lost, nil, found.removed, found.removed
	}
	return err
}

// askForScan asks for a scan if the router has just started, or if the stream's counts suggest a loss.
func (b *Bucket) askForScan() {
	k, removed := b.keys, b.extent.Last-b.extent.Messages()
	extentHasAll := b.Cursor.Seq <= b.extent.Last+1 // or else it is older than the last keys
	switch {
	case k.inherited != nil:
		k.ask(scanRequest{before: k.inherited.before})
	case b.readsAhead() || time.Now().Before(k.nextScan):
	case extentHasAll && b.extent.Subjects() < uint64(len(k.recent)),
		b.extent.History != 1 && removed > k.removed: // with a history, a key may have lost only its last value
		k.ask(scanRequest{})
	case extentHasAll && k.isLarge() && removed > k.counted:
		if k.ask(scanRequest{index: k.all(), subjects: b.extent.Subjects()}); b.Cursor.Seq > b.extent.Last {
			k.counted = removed // no unread key hides a loss from this count
		}
	}
}

func (k *keyIndex) ask(request scanRequest) {
	k.asked = true
	k.wanted <- request
}
