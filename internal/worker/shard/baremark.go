package shard

import "time"

// bareMarkDelay is how long a part without rows or dead letters is left to grow. No reader waits for such a
// part, and it costs the server nearly as much as one with a row.
const bareMarkDelay = 20 * time.Millisecond

// bareMark says when to seal a part that would store only its mark.
type bareMark struct {
	timer *time.Timer // nil until the wait has begun
	due   bool
}

// isDue reports whether the wait is over. The first call for a part begins the wait.
func (b *bareMark) isDue() bool {
	if b.timer == nil && !b.due {
		b.timer = time.NewTimer(bareMarkDelay)
	}
	return b.due
}

// elapsed receives when endWait is to be called.
func (b *bareMark) elapsed() <-chan time.Time {
	if b.timer == nil {
		return nil
	}
	return b.timer.C
}

func (b *bareMark) endWait() { b.due = true }

// reset prepares for the next part.
func (b *bareMark) reset() {
	if b.timer != nil {
		b.timer.Stop()
	}
	*b = bareMark{}
}
