// Package forwarding is the format of the forwarder's progress, which is JSON in the
// join's bucket, and of the headers that lead a row to output.subject and tell it
// from others there.
package forwarding

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/version"
)

// ErrUnreadable is returned for progress that is corrupt.
var ErrUnreadable = errors.New("the forwarder's progress is not in jetjoin's format")

// Progress says which of a lane's rows in the output stream are settled: sent, refused or expired.
type Progress struct {
	Version version.Number `json:"version"`
	// Subject is output.subject in the file of the last forwarder.
	Subject string `json:"subject"`
	// Unfilled says that the target lacks a view's earlier rows, and that the view is yet to be asked for them.
	Unfilled bool `json:"unfilled,omitempty"`

	// Began is when the join was created or upgraded, in Unix nanoseconds.
	// All lanes have the same. A backup keeps it, and a join that is deleted and created again has another.
	Began int64 `json:"began,omitempty"`
	// PlainUpTo is the last sequence that a forwarder of the second version may have sent.
	// A repeat must have the same id, so the rows up to it go without their fingerprints.
	PlainUpTo uint64 `json:"plain_up_to,omitempty"`

	// Next is the first sequence that may be unsettled. Stamp is the latest of any
	// message that was read before it.
	Next  uint64    `json:"next"`
	Stamp time.Time `json:"stamp,omitzero"`
	// Ahead has the messages from Next on that are settled, in order.
	Ahead []Settled `json:"ahead,omitempty"`
	// Targets say where to look for unsettled rows that were sent after all.
	Targets []Target `json:"targets,omitempty"`
	Shards  []Tally  `json:"shards"`
	// Latest is the highest [Label.Time] of the rows that have been given to a bucket.
	Latest int64 `json:"latest,omitempty"`
	// Remake is set while the join may be making rows again that have already been sent, as after a restore.
	Remake *Remake `json:"remake,omitempty"`

	// These count rows, including the rows in Ahead.
	Sent    uint64 `json:"sent,omitempty"`
	Refused uint64 `json:"refused,omitempty"`
	Expired uint64 `json:"expired,omitempty"`

	LastRefusal Refusal   `json:"last_refusal,omitzero"`
	LastExpiry  time.Time `json:"last_expiry,omitzero"`
	// Blocked says why the last try to send failed, if it did.
	Blocked string `json:"blocked,omitempty"`
}

// Settled is a message that was sent or refused. If it has a Line, it is a run of Rows lines from that one on.
type Settled struct {
	Place
	Shard int    `json:"shard"`
	Rows  uint64 `json:"rows"`
}

// Target is a place in a stream that rows go to. If an unsettled row was sent to that stream
// after all, the row is after this place.
type Target struct {
	Stream  string    `json:"stream"`
	Created time.Time `json:"created"`
	// Filter matches the subjects that the stream stores rows under.
	Filter string `json:"filter"`
	Seq    uint64 `json:"seq"`
}

// Same reports whether two places are among the same subjects of the same stream.
func (t Target) Same(u Target) bool { return t.Stream == u.Stream && t.Filter == u.Filter }

// Remake says where to look for rows that are being made again, as after a restore.
type Remake struct {
	// Targets gives, for each stream, the place after which the first copies of those rows were stored. A
	// stream without a usable place is searched from the time Since.
	Targets []Target  `json:"targets"`
	Since   time.Time `json:"since"`
	// Until has, for each shard that has yet to make all such rows, the latest log time
	// at which one of them can be due, in Unix nanoseconds.
	Until map[int]int64 `json:"until"`
}

// Tally compares the rows that the forwarder has seen from one shard with the count of rows in the shard's
// marks. Rows that a mark counts but that the forwarder never saw were deleted unsent, and count as expired.
type Tally struct {
	// After is the sequence of the shard's mark when forwarding began. Earlier rows are sent if the output
	// stream still has them, but do not count as expired if they are gone.
	After uint64 `json:"after,omitempty"`
	// Rows is how many of the shard's rows are before After, or settled and before Next.
	Rows uint64 `json:"rows,omitempty"`
	// Marked is how many rows the last mark counted.
	Marked uint64 `json:"marked,omitempty"`
}

// Refusal is a message that can never be sent.
type Refusal struct {
	Seq    uint64    `json:"seq"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// Encode returns the stored form of p.
func (p *Progress) Encode() ([]byte, error) { return json.Marshal(p) }

// Decode reads the progress of a join with the given number of shards. It fails with
// [ErrUnreadable], [names.ErrGrown] or a [*version.NewerError].
func Decode(data []byte, shards int) (*Progress, error) {
	var p Progress
	err := json.Unmarshal(data, &p)
	if newer := version.Check("the forwarder's progress", p.Version); newer != nil {
		return nil, newer
	}
	if err != nil || p.Version < version.Second || p.Next == 0 || len(p.Shards) == 0 {
		return nil, ErrUnreadable
	}
	switch had := len(p.Shards); {
	case shards%had == 0:
		p.grow(shards)
	case had%shards == 0:
		return nil, names.ErrGrown
	default:
		return nil, ErrUnreadable
	}
	for _, settled := range p.Ahead {
		if settled.Shard < 0 || settled.Shard >= shards {
			return nil, ErrUnreadable
		}
	}
	return &p, nil
}

// grow adds the shards that the join has been given since p was stored. Each has made no row
// so far, and may make again what its parent would have.
func (p *Progress) grow(shards int) {
	had := len(p.Shards)
	p.Shards = append(p.Shards, make([]Tally, shards-had)...)
	for child := had; child < shards && p.Remake != nil; child++ {
		if until, remaking := p.Remake.Until[child%had]; remaking {
			p.Remake.Until[child] = until
		}
	}
}
