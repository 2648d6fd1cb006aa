package table

import (
	"bytes"
	"math"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// earliest is the least time that a version can have.
const earliest = math.MinInt64

// coldVersions is the cold part of a history. A version stays as it is when its alarms have gone
// off, so they have spaces of their own, with the version's Key and Sub.
type coldVersions struct {
	versions, supersessions, expiries cold.Space

	sub, due []byte // scratch
}

func newColdVersions(c *common) coldVersions {
	return coldVersions{versions: c.space("versions"), supersessions: c.space("supersessions"), expiries: c.space("expiries")}
}

// subOf puts the latest version first, so that one Seek finds the version that is in force at a time.
func (c *coldVersions) subOf(time int64) []byte {
	c.sub = cold.AppendTime(c.sub[:0], ^time)
	return c.sub
}

func versionTime(sub []byte) int64 { return ^cold.Time(sub) }

// at returns a key's last version that is dated by a time.
func (c *coldVersions) at(key []byte, time int64) (cold.Entry, bool) {
	if c.versions.Len() == 0 {
		return cold.Entry{}, false
	}
	return c.versions.Seek(key, c.subOf(time))
}

func (c *coldVersions) add(key []byte, time int64, value []byte) {
	c.versions.Add(cold.Entry{Key: key, Sub: c.subOf(time), Value: value})
}

// addAlarm adds an alarm for the version that has the given time.
func (c *coldVersions) addAlarm(space cold.Space, a alarm, version int64) {
	if c.due = a.appendDue(c.due[:0]); len(c.due) > 0 {
		space.Add(cold.Entry{Key: []byte(a.key), Sub: c.subOf(version), Due: c.due})
	}
}

func (c *coldVersions) remove(version cold.Entry) {
	for _, space := range [...]cold.Space{c.supersessions, c.expiries} {
		if a, found := space.Seek(version.Key, version.Sub); found && bytes.Equal(a.Sub, version.Sub) {
			space.Remove(a)
		}
	}
	c.versions.Remove(version)
}

// keys yields each key once.
func (c *coldVersions) keys(yield func([]byte) bool) {
	for e := range c.versions.All() {
		key, time := bytes.Clone(e.Key), versionTime(e.Sub)
		if last, found := c.at(key, never); found && versionTime(last.Sub) == time && !yield(key) {
			return
		}
	}
}

func (c *coldVersions) clearAlarms() {
	c.supersessions.Clear()
	c.expiries.Clear()
}
