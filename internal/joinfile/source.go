package joinfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func blankSource(name string) spec.Source {
	return spec.Source{Name: name, Unmatched: spec.UnmatchedDead}
}

func sources(to *[]spec.Source) setter {
	return inputs(to, "source", maxSources, blankSource, func(s *spec.Source) setter {
		return mapping(withShared(s, settings{
			"key":       {list(&s.Key), "This source's fields for the key, as many as the join's and in the same order."},
			"optional":  {boolean(&s.Optional), "Whether rows come without this source too."},
			"unmatched": {oneOf(&s.Unmatched, spec.UnmatchedDead, spec.UnmatchedDrop), "What becomes of a record that times out in no row: a dead letter, or a counted drop."},
			"fields":    {list(&s.Fields), "The fields that the key is inferred from and select is checked against. Records may have more."},
			"hold":      {list(&s.Hold), "The only fields that are stored, besides those that the key and time need. The join can name no others. It is fixed once the join exists. By default, all."},
			"time":      {scalar(&s.Time), "The field with the event's time. Every source has it, or none."},
			"before":    {duration(&s.Before, 0), "With match: all or collect, how long before a record of the first source this one's may be. By default, timeout."},
			"after":     {duration(&s.After, 0), "With match: all or collect, how long after a record of the first source this one's may be. By default, timeout."},
			"pick":      {oneOf(&s.Pick, spec.PickFirst, spec.PickLast, spec.PickNearest), "With match: all or collect, which one of this source's records in a window is the partner. By default, all are."},
			"dedupe":    {dedupe(&s.Dedupe), "The field or fields that tell a repeat. A record whose key and these were seen lately is counted and left out."},
		}))
	})
}

// withShared adds the settings that mean the same for sources and tables.
func withShared(s *spec.Source, own settings) settings {
	maps.Copy(own, settings{
		"from":        {from(&s.From), "The subject of yours to read, or another join's rows."},
		"format":      {format(&s.Format), "What a message's body is. debezium is a change event in JSON. text and protobuf need from."},
		"proto":       {proto(&s.Proto), "With format: protobuf, the type of the messages."},
		"each":        {each(&s.Each), `"items as item" makes a record of each element of the array items, which is its field item. "at i" adds its index. A list goes through nested arrays.`},
		"compute":     {computed(&s.Compute), "Names with their expressions, in order. Each is then a field of the record."},
		"where":       {condition(&s.Where), "An expression. Records for which it is not true are counted and left out."},
		"time_format": {scalar(&s.TimeFormat), "How time is written: a unit such as unix_ms, or a strftime pattern."},
		"time_zone":   {scalar(&s.TimeZone), "The IANA name of the zone of times without an offset. By default, UTC."},
		"encoding":    {encodingName(&s.Encoding), "The WHATWG name of the encoding of files that are not UTF-8 and have no byte-order mark, such as windows-1252 or utf-16le."},
		"columns":     {columnNames(&s.Columns), "The names of the columns of CSV files that have no header."},
		"escape":      {oneOf(&s.Escape, spec.EscapeBackslash), `For CSV files that write a quote inside quotes as \".`},
		"types":       {columnTypes(&s.Types), "What CSV columns hold: a number, a bool or text. A column that is not listed is text."},
		"nulls":       {list(&s.Nulls), "The CSV cells that mean null, besides the empty one."},
		"decimal":     {oneOf(&s.Decimal, ".", ","), "The decimal mark of CSV columns of numbers."},
	})
	return own
}

func columnTypes(to *map[string]string) setter {
	var kind string
	entry := oneOf(&kind, "number", "bool", "text")
	return setter{shape{Type: []string{"object", "null"}, Entries: &entry.shape}, func(v value) *spec.Error {
		*to = map[string]string{}
		return v.eachEntry(func(column string, v value) *spec.Error {
			bad := entry.set(v)
			(*to)[column] = kind
			return bad
		})
	}}
}

func from(f *spec.From) setter {
	const start = "all"
	return either(scalar(&f.Subject), mapping(settings{
		"subject": {scalar(&f.Subject), "The subject to read. Wildcards are allowed."},
		"stream":  {streamNames(&f.Stream), "The stream or streams that hold the subject. By default they are looked up, and a stream that is created later is read too."},
		"start":   {scalar(&f.Start).byDefault(start), "Where to start: all, new, a time, or a duration ago. It counts when the join is created."},
		"create":  {boolean(&f.Create), "Whether to make a stream for the subject when none holds it."},
		"join":    {scalar(&f.Join).matching(joinName.String()), "In place of subject, the name of the join whose rows to read."},
	})).then(func(v value) *spec.Error {
		if f.Start = cmp.Or(f.Start, start); f.Create && len(spec.NamedStreams(*f)) > 1 {
			return v.wrong("has create and several streams, but create makes only one: remove create")
		}
		return nil
	})
}

// streamNames takes one name or a list, and stores it as [spec.NamedStreams] reads it.
func streamNames(to *string) setter {
	var streams []string
	return list(&streams).then(func(v value) *spec.Error {
		slices.Sort(streams)
		for i, name := range streams {
			switch {
			case name == "" || !streamName.MatchString(name):
				return v.wrong(fmt.Sprintf("has %q, which is not a stream name: write several as [A, B], or leave the setting out to have them looked up", spec.Shorten(name)))
			case i > 0 && name == streams[i-1]:
				return v.wrong(fmt.Sprintf("has %s twice: name each stream once", spec.Shorten(name)))
			}
		}
		*to = strings.Join(streams, " ")
		return nil
	})
}

func dedupe(d *spec.Dedupe) setter {
	return either(list(&d.By), mapping(settings{
		"by":     {list(&d.By), "The field or fields that tell a repeat."},
		"within": {duration(&d.Within, 1), "How long a record is remembered. By default the whole wait or the source's before plus after, whichever is longer, and at least 2m."},
	}, "by")).then(func(v value) *spec.Error {
		if d.By == nil {
			return v.wrong(`needs the fields that tell a repeat, such as "by: event_id"`)
		}
		return nil
	})
}

func outputSubject(to *string) setter {
	text := scalar(to)
	return setter{text.shape, func(v value) *spec.Error {
		if v.Kind == yaml.MappingNode {
			return v.wrong("starts with {, which YAML takes for a mapping: start it with a token of its own, such as rows.{region}")
		}
		return text.set(v)
	}}
}
