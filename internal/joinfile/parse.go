// Package joinfile reads and checks join files.
package joinfile

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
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

// ParseWith is like [Parse], but calls finish as a last step. A mistake that finish returns is
// given its line in the file.
func ParseWith(text []byte, finish func(*spec.Spec) *spec.Error) (*spec.Spec, error) {
	join := defaults()
	lines := newLayout()
	bad := draft{join}.read(text, lines)
	if bad == nil {
		bad = draft{join}.check(lines)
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

// check completes the settings, and returns the first mistake among them.
func (s draft) check(set *layout) *spec.Error {
	if bad := s.complete(set); bad != nil {
		return bad
	}
	if s.Output.Subject == "" {
		s.Output.Pack = max(s.Output.Pack, 1)
	}
	if bad := record.Check(s.Spec); bad != nil {
		return bad
	}
	return cmp.Or(checkOutputSubject(s.Spec), checkQuery(s.Spec))
}

func (s draft) read(text []byte, lines *layout) *spec.Error {
	root, bad := lines.parse(text)
	if bad != nil {
		return bad
	}
	return s.setter().set(value{Node: root, lines: lines})
}
