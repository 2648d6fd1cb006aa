package shard

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// sinceStub is a log of entries 1 to 9, each stored that many minutes into 1970.
type sinceStub struct {
	Storage
	err error
}

func (s sinceStub) Since(_ context.Context, t time.Time) (shardlog.Entry, error) {
	for seq := int64(1); seq <= 9; seq++ {
		if !time.Unix(60*seq, 0).Before(t) {
			return shardlog.Entry{Seq: uint64(seq)}, s.err
		}
	}
	return shardlog.Entry{}, natsx.ErrNotFound
}

// aged returns the bounds of a log whose first entry has an age by the server's clock.
func aged(first, last uint64, age time.Duration) natsx.Bounds {
	stamp := time.Unix(60, 0)
	return natsx.Bounds{First: first, Last: last, FirstStamp: stamp, Now: stamp.Add(age)}
}

func TestTrimmerDue(t *testing.T) {
	tr := trimmer{keep: time.Hour}
	for _, c := range []struct {
		name string
		log  natsx.Bounds
		read uint64
		want bool
	}{
		{"old and read", aged(5, 5, time.Hour+1), 5, true},
		{"as old as keep", aged(5, 9, time.Hour), 9, false},
		{"unread", aged(5, 9, 2*time.Hour), 4, false},
		{"empty", aged(5, 4, 2*time.Hour), 5, false},
	} {
		if got := tr.due(c.log, c.read); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}

func TestTrimmerFirstKept(t *testing.T) {
	tr := trimmer{storage: sinceStub{}, keep: time.Hour}
	for age, want := range map[time.Duration]uint64{time.Minute: 1, 63 * time.Minute: 4, 2 * time.Hour: 10} {
		if got, err := tr.firstKept(t.Context(), aged(1, 9, age)); err != nil || got != want {
			t.Errorf("at the age of %s: got %d, %v; want %d", age, got, err, want)
		}
	}
	tr.storage = sinceStub{err: context.DeadlineExceeded}
	if _, err := tr.firstKept(t.Context(), aged(1, 9, time.Hour)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no answer: got %v", err)
	}
}

func TestTrimmerRests(t *testing.T) {
	for _, c := range []struct{ keep, took, nextAfter time.Duration }{
		{keep: 8 * time.Second, nextAfter: 2 * time.Second},
		{keep: time.Hour, took: time.Second, nextAfter: time.Minute},
		{keep: time.Hour, took: 6 * time.Second, nextAfter: 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			tr, log, start := trimmer{keep: c.keep}, aged(1, 9, 2*time.Hour), time.Now()
			time.Sleep(c.took)
			tr.pauseAfter(start)
			if time.Sleep(c.nextAfter - c.took - 1); tr.due(log, 9) {
				t.Errorf("%+v: due too early", c)
			}
			if time.Sleep(time.Nanosecond); !tr.due(log, 9) {
				t.Errorf("%+v: not due", c)
			}
		})
	}
}
