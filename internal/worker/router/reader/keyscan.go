package reader

import (
	"context"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/worker/router/keylog"
)

// scanRequest asks for a scan of a bucket.
type scanRequest struct {
	// Earlier routers have read the messages below the sequence before. It is zero if those need not be told apart.
	before uint64
	// If index is set, the bucket is scanned only if the index has more keys than the stream had subjects.
	index    *keylog.Reader
	subjects uint64
}

// keyScan is a bucket's messages as a scan found them.
type keyScan struct {
	// needless says that the index had no more keys than the stream, so nothing was scanned.
	needless bool
	messages *keylog.Log
	// earlierKeys counts the keys that have a message before the inherited cursor.
	earlierKeys uint64
	// explained is the most messages that the bucket can have had when an earlier router stored the inherited
	// cursor, provided that no message has been removed by hand since.
	explained uint64
	// last and end are the stream's last sequence when the scan began and when it finished. The scan reads up
	// to last, so it misses a key that is overwritten meanwhile. That key's new message is at or before end.
	last, end uint64
	removed   uint64
	now       time.Time
	took      time.Duration
}

// scanner returns a function for another goroutine, which scans the bucket whenever that is wanted, until ctx ends.
func (k *keyIndex) scanner(ctx context.Context, stream Source, done Signal) func() error {
	if k.asked {
		k.counted = k.removed // the count may have been cut short
	}
	k.dropScan()
	k.wanted, k.scans = make(chan scanRequest, 1), make(chan *keyScan, 1)
	space := k.space
	return func() error {
		for {
			select {
			case request := <-k.wanted:
				start, found := time.Now(), &keyScan{messages: space.newLog()}
				if err := found.fill(ctx, stream, request); err != nil {
					found.messages.Close()
					return err
				}
				found.took = time.Since(start)
				k.scans <- found
				done.Raise()
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// fill reads each message in a bucket, unless the request shows that to be needless.
func (s *keyScan) fill(ctx context.Context, stream Source, request scanRequest) error {
	if request.index != nil {
		keys, err := distinctKeys(ctx, request.index)
		if s.needless = keys <= request.subjects; err != nil || s.needless {
			return err
		}
	}
	extent, err := stream.Extent(ctx)
	if err != nil {
		return err
	}
	s.last, s.removed = extent.Last, extent.Last-extent.Messages()
	rolledUp := false
	for e, err := range stream.Scan(ctx, extent.First, extent.Last) {
		if err != nil {
			return err
		}
		s.messages.Add(entryOf(e, extent.MaxAge))
		rolledUp = rolledUp || e.Seq >= request.before && len(e.Header["Nats-Rollup"]) > 0
	}
	if extent, err = stream.Extent(ctx); err != nil {
		return err
	}
	if s.end, s.now = extent.Last, extent.Now; request.before == 0 {
		return nil
	}
	if err = s.countEarlier(request.before, extent.History); rolledUp {
		s.explained = math.MaxUint64
	}
	return err
}

// countEarlier sets earlierKeys and explained, for a bucket that keeps so many messages of each key.
func (s *keyScan) countEarlier(before uint64, history int64) error {
	type count struct{ earlier, later uint64 }
	messages, counts := s.messages.Reader(), map[uint64]count{}
	// A later message has taken the place of an earlier one only if its key's history is full.
	var replacedNone uint64
	for part := range keylog.Parts {
		clear(counts)
		err := messages.Read(part, func(e keylog.Entry) {
			c := counts[e.Key]
			if e.Seq < before {
				c.earlier++
			} else {
				c.later++
			}
			counts[e.Key] = c
		})
		if err != nil {
			return err
		}
		for _, c := range counts {
			s.earlierKeys, s.explained = s.earlierKeys+min(c.earlier, 1), s.explained+c.earlier
			if int64(c.earlier+c.later) < history {
				replacedNone += c.later
			}
		}
	}
	s.explained += s.end + 1 - min(before, s.end+1) - replacedNone
	return nil
}
