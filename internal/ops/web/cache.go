package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

const (
	// freshTime is how long one reading serves all scrapes and pages.
	freshTime = time.Second
	// readTime bounds a reading, well within Prometheus's usual ten seconds.
	readTime = 3 * time.Second
)

// cache reads the committed state only when asked, so an idle worker stays
// idle, and at most once in freshTime, however many ask.
type cache struct {
	join   Join
	logger *slog.Logger

	mu      sync.Mutex
	expires time.Time
	report  *status.Report
	err     error
}

// read returns a report that is shared and must not be changed. Failures are
// kept too, or callers would queue up to time out one after another.
func (c *cache) read() (*status.Report, error) {
	if err := c.failure(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().After(c.expires) {
		if c.report, c.err = c.collect(); c.err != nil {
			c.logger.Warn("cannot read the join's state for metrics and the status page", "error", c.err)
		}
		c.expires = time.Now().Add(freshTime)
	}
	return c.report, c.err
}

func (c *cache) failure() error {
	if err := c.join.Failure(); err != nil {
		return fmt.Errorf("this worker cannot run the join: %w", err)
	}
	return nil
}

func (c *cache) collect() (*status.Report, error) {
	s := c.join.Worker.Store()
	switch {
	case s == nil:
		return nil, errors.New("the worker is waiting for JetStream")
	case !s.NATS.Connected():
		return nil, errors.New("the worker is not connected to NATS")
	}
	// All requests share the reading, so it must not end with the request that began it.
	ctx, cancel := context.WithTimeout(context.Background(), readTime)
	defer cancel()
	return health.Check(ctx, s)
}
