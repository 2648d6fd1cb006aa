package nexmark

import "iter"

// A stream has no end, so jetjoin's last windows close only when later records come. Closers are those records.
// They are in no row, since nothing closes their own windows. Flink's windows close at the end of its files.
//
// In a chain, the second join's clock moves by the rows of the first. So a second wave of closers
// closes just one window of the first wave.

// closersAWave is enough keys for every shard to get one.
const closersAWave = 128

// Closer is a record that closes windows.
type Closer struct {
	Source    string
	key, time int
}

// Closers returns the records that must follow the query's events.
func (q Query) Closers() (closers []Closer) {
	start := (lastOf(q.Events())/eventsAMillisecond/windowSize+3)*windowSize + firstTime
	waves := []int{start + windowSize - 1, start + windowSize + lateness}
	for _, file := range q.files() {
		if _, spec := example(file); !hasTimedWindows(spec) {
			break
		}
		for _, table := range q.SQL.Tables {
			for key := range closersAWave {
				closers = append(closers, Closer{table.Name, key, waves[0]})
			}
		}
		waves = waves[1:]
	}
	return closers
}

// AppendTo appends the closer as JSON. It has the key of every query.
func (c Closer) AppendTo(dst []byte) []byte {
	return object(dst).number("id", c.key).number("seller", c.key).number("auction", c.key).number("bidder", c.key).
		number("dateTime", c.time).end()
}

func lastOf(numbers iter.Seq[int]) (last int) {
	for n := range numbers {
		last = n
	}
	return last
}
