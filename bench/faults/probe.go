//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// probe keeps sending pairs that join at once, and times their rows. A pair's
// key is the moment at which it was sent.
type probe struct {
	mu      sync.Mutex
	longest time.Duration
	newest  [pauseShards]time.Time // the pair of each shard's last row
}

func (p *probe) send(ctx context.Context, r *rig) error {
	for ; ctx.Err() == nil; sleep(ctx, 2*time.Millisecond) {
		data := fmt.Appendf(nil, `{"k":%d}`, time.Now().UnixNano())
		err := r.flow.feeder.Publish(ctx, feed.Record{Source: sources[0], Data: data}, feed.Record{Source: sources[1], Data: data})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (p *probe) receive(ctx context.Context, r *rig) error {
	name := r.store.Spec.Name
	for e, err := range r.store.NATS.Scan(ctx, natsx.Span{Stream: subjects.OutStream(name), Filter: subjects.Rows(name), To: natsx.Forever}) {
		var row struct{ K json.Number }
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		err := json.Unmarshal(e.Data, &row)
		nanos, notInt := row.K.Int64()
		if err := errors.Join(err, notInt); err != nil {
			return err
		}
		sent := time.Unix(0, nanos)
		p.mu.Lock()
		p.longest, p.newest[subjects.Shard(pauseShards, row.K)] = max(p.longest, e.Stamp.Sub(sent)), sent
		p.mu.Unlock()
	}
	return nil
}

// awaitFlow waits until every shard has joined a pair sent after the call.
func (p *probe) awaitFlow(ctx context.Context) error {
	now := time.Now()
	return retry(ctx, "waiting for rows", func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if slices.ContainsFunc(p.newest[:], now.After) {
			return errors.New("a shard is standing still")
		}
		return nil
	})
}

// takeLongest returns the longest that a row has taken since the last call.
func (p *probe) takeLongest() (longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	longest, p.longest = p.longest, 0
	return longest
}
