package joinfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.yaml.in/yaml/v3"
)

// Limits of a join file.
const (
	maxFileSize = 1 << 20
	maxSources  = 64 // a sourceSet has one bit each
	maxShards   = 1024
	maxReplicas = 5
	maxRetries  = 1000
	maxPack     = 10_000
	minMaxBytes = 1_000_000
)

// Load reads and checks the join file at path. Any error is an [*Error].
func Load(path string) (*Spec, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &Error{Problem: "cannot read the join file: " + err.Error()}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, &Error{Problem: "cannot read the join file: " + err.Error()}
	}
	spec, err := Parse(text)
	if bad, ok := errors.AsType[*Error](err); ok {
		bad.File = path
	}
	return spec, err
}

// Parse reads and checks the text of a join file. Any error is an [*Error].
func Parse(text []byte) (*Spec, error) {
	spec := &Spec{
		Match:      MatchOne,
		Timeout:    30 * time.Second,
		Retries:    2,
		Duplicates: DuplicatesReject,
		Lateness:   5 * time.Second,
		Idle:       time.Minute,
		Shards:     8,
		Replicas:   1,
		Keep:       24 * time.Hour,
		Output:     Output{MaxAge: 7 * day, Pack: 1},
	}
	lines := settingLines{}
	bad := spec.read(text, lines)
	if bad == nil {
		bad = spec.complete(lines)
	}
	if bad == nil {
		_, bad = compile(spec)
	}
	if bad != nil {
		bad.File = "join file"
		if bad.Line == 0 {
			bad.Line = lines.nearest(bad.setting)
		}
		return nil, bad
	}
	return spec, nil
}

func (s *Spec) read(text []byte, lines settingLines) *Error {
	root, bad := parseYAML(text)
	if bad != nil {
		return bad
	}
	return settings{
		"name":        scalar(&s.Name),
		"sources":     s.readSources,
		"key":         list(&s.Key),
		"select":      list(&s.Select),
		"match":       oneOf(&s.Match, MatchOne, MatchAll, MatchCollect),
		"timeout":     duration(&s.Timeout, time.Millisecond),
		"retries":     integer(&s.Retries, 0, maxRetries),
		"duplicates":  oneOf(&s.Duplicates, DuplicatesReject, DuplicatesReplace),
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

func (s *Spec) readSources(v value) *Error {
	return v.eachEntry(func(name string, v value) *Error {
		if len(s.Sources) == maxSources {
			return v.wrong(fmt.Sprintf("is one source too many: the limit is %d", maxSources))
		}
		s.Sources = append(s.Sources, Source{Name: name, Unmatched: UnmatchedDead})
		return s.Sources[len(s.Sources)-1].read(v)
	})
}

func (s *Source) read(v value) *Error {
	return settings{
		"fields":      list(&s.Fields),
		"key":         list(&s.Key),
		"optional":    boolean(&s.Optional),
		"unmatched":   oneOf(&s.Unmatched, UnmatchedDead, UnmatchedDrop),
		"time":        scalar(&s.Time),
		"time_format": scalar(&s.TimeFormat),
		"before":      duration(&s.Before, 0),
		"after":       duration(&s.After, 0),
		"types":       s.readTypes,
		"nulls":       list(&s.Nulls),
		"decimal":     oneOf(&s.Decimal, ".", ","),
		"from":        s.From.read,
	}.read(v)
}

func (s *Source) readTypes(v value) *Error {
	s.Types = map[string]string{}
	return v.eachEntry(func(column string, v value) *Error {
		var kind string
		bad := oneOf(&kind, "number", "bool")(v)
		s.Types[column] = kind
		return bad
	})
}

func (f *From) read(v value) *Error {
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
