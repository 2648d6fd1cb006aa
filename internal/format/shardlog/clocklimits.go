package shardlog

// ClockLimits has, for each source or history that reads another join on event time, the
// earliest time that a row in the bundle or after it may have, in Unix nanoseconds.
type ClockLimits map[string]int64

// Lower lowers a source's limit to the given time, unless the limit is earlier already. It may
// change l, and returns the result.
func (l ClockLimits) Lower(source string, earliest int64) ClockLimits {
	if l == nil {
		l = ClockLimits{}
	}
	if was, limited := l[source]; !limited || earliest < was {
		l[source] = earliest
	}
	return l
}
