package natsx

import "time"

// IdleTime is how long nothing must happen before a poll is slowed down, and the period that it then has.
const IdleTime = 10 * time.Second

// pollsBegan is the instant from which [NextPoll] counts.
var pollsBegan = time.Now()

// NextPoll returns the first instant after t at which the process makes the polls that have a given period.
//
// Most of the cost of a lone request is in waking the process and the server. So polls are due at multiples of
// their periods, where those of all shards and joins share one waking. Choose a period that divides [IdleTime],
// or is a multiple of it.
func NextPoll(t time.Time, period time.Duration) time.Time {
	late := t.Sub(pollsBegan) % period
	if late < 0 {
		late += period
	}
	return t.Add(period - late)
}

// UntilPoll returns how long it is from now until [NextPoll], which is at most period.
func UntilPoll(period time.Duration) time.Duration {
	return time.Until(NextPoll(time.Now(), period))
}
