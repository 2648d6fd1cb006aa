// Package people is the demo: Storm's single-join example.
package people

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/jetjoin/jetjoin/pkg/feed"
)

// JoinFile joins each person's gender with their age.
const JoinFile = `name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]
`

// Gender returns a person's gender record.
func Gender(id int) feed.Record {
	return feed.Record{Source: "gender", Data: fmt.Appendf(nil, `{"id":%d,"gender":%q}`, id, [2]string{"male", "female"}[id%2])}
}

// Age returns a person's age record.
func Age(id int) feed.Record {
	return feed.Record{Source: "age", Data: fmt.Appendf(nil, `{"id":%d,"age":%d}`, id, id+20)}
}

// Crowd makes the records of people numbered from 0.
type Crowd struct {
	Count int           // of people; zero for no end
	Drop  float64       // the chance that a person's age is left out
	Skew  time.Duration // how long after their gender a person's age comes

	born int
	owed []debt
}

type debt struct {
	id  int
	due time.Time
}

// Next returns the next record, waiting until it is due, or io.EOF.
func (c *Crowd) Next() (feed.Record, error) {
	complete := c.Count > 0 && c.born == c.Count
	if len(c.owed) > 0 && (complete || time.Until(c.owed[0].due) <= 0) {
		first := c.owed[0]
		c.owed = c.owed[1:]
		time.Sleep(time.Until(first.due))
		return Age(first.id), nil
	}
	if complete {
		return feed.Record{}, io.EOF
	}
	if rand.Float64() >= c.Drop {
		c.owed = append(c.owed, debt{c.born, time.Now().Add(c.Skew)})
	}
	c.born++
	return Gender(c.born - 1), nil
}
