package shard

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// tickStub stores a tick as entry 7 after a second, or fails as slowly.
type tickStub struct {
	Storage
	err error
}

func (s *tickStub) Tick(context.Context) (uint64, error) {
	if time.Sleep(time.Second); s.err != nil {
		return 0, s.err
	}
	return 7, nil
}

func TestTickerGoesByTheServersClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var tk ticker
			server := time.Now().Add(skew)
			expect := func(want time.Duration) {
				t.Helper()
				if got := tk.until(server.Add(5 * time.Second)); got != want {
					t.Errorf("with a skew of %s: waits %s, want %s", skew, got, want)
				}
			}
			tk.setClock(natsx.Bounds{Now: server})
			expect(5010 * time.Millisecond)
			time.Sleep(2 * time.Second)
			expect(3010 * time.Millisecond)
			tk.setClock(natsx.Bounds{Now: server.Add(time.Second)}) // the server's is slower
			expect(4010 * time.Millisecond)
			time.Sleep(4010 * time.Millisecond)
			expect(0)
		})
	}
}

func TestTickerPausesBetweenTicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &tickStub{}
		tk, start := ticker{storage: log}, time.Now()
		tk.setClock(natsx.Bounds{Now: start})
		if err := tk.tick(t.Context()); err != nil || tk.lastTick != 7 || tk.until(start) != 25*time.Millisecond {
			t.Errorf("after a tick: %v, last tick %d, waits %s", err, tk.lastTick, tk.until(start))
		}
		log.err = natsx.ErrFull
		if err := tk.tick(t.Context()); !errors.Is(err, natsx.ErrFull) || tk.lastTick != 7 || tk.until(start) != 500*time.Millisecond {
			t.Errorf("after a failure: %v, last tick %d, waits %s", err, tk.lastTick, tk.until(start))
		}
		if got := tk.until(start.Add(5 * time.Second)); got != 3010*time.Millisecond {
			t.Errorf("for a deadline after the pause it waits %s, want 3.01s", got)
		}
	})
}
