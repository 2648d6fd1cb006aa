//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	hogStream, hogSubject = "HOG", "hog"
	// A crumb is a message the size of a few rows.
	crumbs, leastCrumb, mostCrumb = 200, 300, 3000
)

// limit is a limit on storage, known by the error that reaching it gives.
type limit jetstream.ErrorCode

const (
	accountLimit limit = 10002
	serverLimit  limit = 10023
)

// hog is someone else's stream, which takes all the storage that a limit leaves.
type hog struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	limit   limit
	dropped uint64 // crumbs
}

func newHog(ctx context.Context, js jetstream.JetStream, l limit, replicas int) (*hog, error) {
	stream, err := createStream(ctx, js, jetstream.StreamConfig{Name: hogStream, Subjects: []string{hogSubject}, Replicas: replicas})
	return &hog{js: js, stream: stream, limit: l}, err
}

// storeCrumbs must come before any filling.
func (h *hog) storeCrumbs(ctx context.Context, random *rand.Rand) (err error) {
	for i := 0; err == nil && i < crumbs; i++ {
		_, err = h.js.Publish(ctx, hogSubject, make([]byte, leastCrumb+random.IntN(mostCrumb-leastCrumb)))
	}
	return err
}

// fillExactly leaves less room than a record takes. A server lets the last message
// pass its limit, so each size takes its last back before a smaller one goes on.
func (h *hog) fillExactly(ctx context.Context) error {
	for _, size := range []int{512 << 10, 32 << 10, 2 << 10} {
		last, err := h.gorge(ctx, size, 0)
		if err == nil && last > 0 {
			err = h.stream.DeleteMsg(ctx, last)
		}
		if err != nil {
			return err
		}
	}
	_, err := h.gorge(ctx, 64, 0)
	return err
}

// fillRoughly is for a cluster, whose servers learn late what the others have
// stored: in haste it would run through the account's limit into the server's.
func (h *hog) fillRoughly(ctx context.Context) error {
	_, err := h.gorge(ctx, 512<<10, 10*time.Millisecond)
	return err
}

// gorge stores messages until the hog's limit refuses one, and returns the
// sequence of the last that it stored, if any.
func (h *hog) gorge(ctx context.Context, size int, pause time.Duration) (last uint64, _ error) {
	data := make([]byte, size)
	err := retry(ctx, "filling the storage", func(ctx context.Context) error {
		for ; ; sleep(ctx, pause) {
			ctx, cancel := context.WithTimeout(ctx, requestTime)
			ack, err := h.js.Publish(ctx, hogSubject, data)
			cancel()
			if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && limit(refusal.ErrorCode) == h.limit {
				return nil
			} else if err != nil {
				return err
			}
			last = ack.Sequence
		}
	})
	return last, err
}

// dropCrumb makes a little room.
func (h *hog) dropCrumb(ctx context.Context) error {
	if h.dropped++; h.dropped > crumbs {
		return fmt.Errorf("all %d crumbs are gone", crumbs)
	}
	return h.stream.DeleteMsg(ctx, h.dropped)
}

// leave frees all that the hog took.
func (h *hog) leave(ctx context.Context) error {
	return insist(ctx, "freeing the storage", func(ctx context.Context) error {
		if err := h.js.DeleteStream(ctx, hogStream); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}
