package joinfile

import (
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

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
	return s.settingsWith(settings{
		"before": duration(&s.Before, 0),
		"after":  duration(&s.After, 0),
		"each":   each(&s.Each),
		"dedupe": s.readDedupe,
	}).read(v)
}

// settingsWith adds those that sources and tables share.
func (s source) settingsWith(own settings) settings {
	maps.Copy(own, settings{
		"fields":      list(&s.Fields),
		"key":         list(&s.Key),
		"optional":    boolean(&s.Optional),
		"unmatched":   oneOf(&s.Unmatched, spec.UnmatchedDead, spec.UnmatchedDrop),
		"time":        scalar(&s.Time),
		"time_format": scalar(&s.TimeFormat),
		"time_zone":   scalar(&s.TimeZone),
		"columns":     columnNames(&s.Columns),
		"escape":      oneOf(&s.Escape, spec.EscapeBackslash),
		"types":       s.readTypes,
		"nulls":       list(&s.Nulls),
		"decimal":     oneOf(&s.Decimal, ".", ","),
		"encoding":    encodingName(&s.Encoding),
		"from":        s.readFrom,
		"format":      s.readFormat,
		"proto":       s.readProto,
		"compute":     computed(&s.Compute),
		"where":       condition(&s.Where),
	})
	return own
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
		"join":    scalar(&f.Join),
	}.read(v)
}

func (s source) readDedupe(v value) *spec.Error {
	if v.Kind != yaml.MappingNode {
		return list(&s.Dedupe.By)(v)
	}
	bad := settings{"by": list(&s.Dedupe.By), "within": duration(&s.Dedupe.Within, 1)}.read(v)
	if bad == nil && s.Dedupe.By == nil {
		return v.wrong(`needs the fields that tell a repeat, such as "by: event_id"`)
	}
	return bad
}

func each(to *spec.Each) setter {
	return parsed(func(text string) string {
		array, as, _ := strings.Cut(text, " as ")
		if *to = (spec.Each{Array: strings.TrimSpace(array), As: strings.TrimSpace(as)}); !plainName.MatchString(to.As) {
			return `name the array, and give its element a name of letters, digits and _, as in "each: items as item"`
		}
		return ""
	})
}

func outputSubject(to *string) setter {
	return func(v value) *spec.Error {
		if v.Kind == yaml.MappingNode {
			return v.wrong("starts with {, which YAML takes for a mapping: start it with a token of its own, such as rows.{region}")
		}
		return scalar(to)(v)
	}
}
