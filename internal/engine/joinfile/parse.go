// Package joinfile reads and checks join files.
package joinfile

import (
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// MaxSize is how many bytes a join file may have.
const MaxSize = 1 << 20

// Limits of its settings.
const (
	maxSources  = 64 // a sourceSet has one bit each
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
	lines := settingLines{}
	bad := draft{join}.read(text, lines)
	if bad == nil {
		bad = draft{join}.complete(lines)
	}
	if bad == nil {
		bad = record.Check(join)
	}
	if bad == nil {
		bad = finish(join)
	}
	if bad != nil {
		bad.File = "join file"
		if bad.Line == 0 {
			bad.Line = lines.nearest(spec.SettingOf(bad))
		}
		return nil, bad
	}
	return join, nil
}

// draft is settings that are being read and checked.
type draft struct{ *spec.Spec }

func (s draft) read(text []byte, lines settingLines) *spec.Error {
	root, bad := parseYAML(text)
	if bad != nil {
		return bad
	}
	return settings{
		"name":        scalar(&s.Name),
		"sources":     s.readSources,
		"key":         list(&s.Key),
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
		}.read,
	}.read(value{root, "", lines})
}

func (s draft) readSources(v value) *spec.Error {
	return v.eachEntry(func(name string, v value) *spec.Error {
		if len(s.Sources) == maxSources {
			return v.wrong(fmt.Sprintf("is one source too many: the limit is %d", maxSources))
		}
		s.Sources = append(s.Sources, spec.Source{Name: name, Unmatched: spec.UnmatchedDead})
		return source{&s.Sources[len(s.Sources)-1]}.read(v)
	})
}

type source struct{ *spec.Source }

func (s source) read(v value) *spec.Error {
	return settings{
		"fields":      list(&s.Fields),
		"key":         list(&s.Key),
		"optional":    boolean(&s.Optional),
		"unmatched":   oneOf(&s.Unmatched, spec.UnmatchedDead, spec.UnmatchedDrop),
		"time":        scalar(&s.Time),
		"time_format": scalar(&s.TimeFormat),
		"time_zone":   scalar(&s.TimeZone),
		"before":      duration(&s.Before, 0),
		"after":       duration(&s.After, 0),
		"columns":     columnNames(&s.Columns),
		"escape":      oneOf(&s.Escape, spec.EscapeBackslash),
		"types":       s.readTypes,
		"nulls":       list(&s.Nulls),
		"decimal":     oneOf(&s.Decimal, ".", ","),
		"encoding":    encodingName(&s.Encoding),
		"from":        s.readFrom,
		"format":      s.readFormat,
		"proto":       s.readProto,
	}.read(v)
}

func (s source) readTypes(v value) *spec.Error {
	s.Types = map[string]string{}
	return v.eachEntry(func(column string, v value) *spec.Error {
		var kind string
		bad := oneOf(&kind, "number", "bool")(v)
		s.Types[column] = kind
		return bad
	})
}

func (s source) readFrom(v value) *spec.Error {
	f := &s.From
	f.Start = "all"
	if v.Kind == yaml.ScalarNode {
		return scalar(&f.Subject)(v)
	}
	return settings{
		"subject": scalar(&f.Subject),
		"stream":  scalar(&f.Stream),
		"start":   scalar(&f.Start),
		"create":  boolean(&f.Create),
	}.read(v)
}
