// Package joinfile reads and checks join files.
package joinfile

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// MaxSize is how many bytes a join file may have.
const MaxSize = 1 << 20

// Limits of its settings.
const (
	maxSources  = 64 // a sourceSet has one bit each
	maxTables   = 64
	maxShards   = 1024
	maxReplicas = 5
	maxRetries  = 1000
	maxPack     = 10_000
	minMaxBytes = 1_000_000
)

// DefaultTimeout is the timeout of a file that sets none.
const DefaultTimeout = 30 * time.Second

// Parse reads and checks the text of a join file. Any error is an [*Error].
func Parse(text []byte) (*spec.Spec, error) {
	return ParseWith(text, func(*spec.Spec) *spec.Error { return nil })
}

// ParseWith is [Parse] with a last step of the caller's, whose mistake is given its line.
func ParseWith(text []byte, finish func(*spec.Spec) *spec.Error) (*spec.Spec, error) {
	join := &spec.Spec{
		Match:      spec.MatchOne,
		Timeout:    DefaultTimeout,
		Retries:    2,
		Duplicates: spec.DuplicatesReject,
		Lateness:   5 * time.Second,
		Idle:       time.Minute,
		Shards:     8,
		Replicas:   1,
		Keep:       24 * time.Hour,
		Output:     spec.Output{MaxAge: 7 * spec.Day, Pack: 1},
	}
	lines := newLayout()
	bad := draft{join}.read(text, lines)
	if bad == nil {
		bad = draft{join}.complete(lines)
	}
	if bad == nil {
		bad = record.Check(join)
	}
	if bad == nil {
		bad = checkOutputSubject(join)
	}
	if bad == nil {
		bad = finish(join)
	}
	if bad != nil {
		if bad.File = "join file"; bad.Line == 0 {
			lines.locate(bad)
		}
		return nil, bad
	}
	return join, nil
}

// draft is settings that are being read and checked.
type draft struct{ *spec.Spec }

func (s draft) read(text []byte, lines *layout) *spec.Error {
	root, bad := lines.parse(text)
	if bad != nil {
		return bad
	}
	return settings{
		"name":        scalar(&s.Name),
		"sources":     s.readSources,
		"tables":      s.readTables,
		"key":         list(&s.Key),
		"compute":     computed(&s.Compute),
		"where":       condition(&s.Where),
		"select":      list(&s.Select),
		"match":       oneOf(&s.Match, spec.MatchOne, spec.MatchAll, spec.MatchCollect),
		"timeout":     duration(&s.Timeout, time.Millisecond),
		"retries":     integer(&s.Retries, 0, maxRetries),
		"duplicates":  oneOf(&s.Duplicates, spec.DuplicatesReject, spec.DuplicatesReplace),
		"lateness":    duration(&s.Lateness, 0),
		"idle":        duration(&s.Idle, time.Millisecond),
		"max_waiting": size(&s.MaxWaiting, 1),
		"shards":      integer(&s.Shards, 1, maxShards),
		"replicas":    integer(&s.Replicas, 1, maxReplicas),
		"max_bytes":   size(&s.MaxBytes, minMaxBytes),
		"keep":        duration(&s.Keep, 0),
		"output": settings{
			"max_age": duration(&s.Output.MaxAge, time.Second),
			"pack":    integer(&s.Output.Pack, 1, maxPack),
			"subject": outputSubject(&s.Output.Subject),
			"create":  boolean(&s.Output.Create),
		}.read,
	}.read(value{Node: root, lines: lines})
}
