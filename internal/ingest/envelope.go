package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// ErrNoSubject is in the error for a file whose key is in a subject that it lacks.
var ErrNoSubject = errors.New("a file's records have none")

// An envelope gives a file's records what a message has besides its body. In a
// trial, fields named $time, $header.X and $subject.N move there, if the join uses them.
type envelope struct {
	blank  record.Record // with nothing supplied
	from   string
	fields []record.MessageField
	// supplied says which of the fields the last record had.
	supplied []bool

	decoder jx.Decoder
	body    []byte
}

func newEnvelope(config *Config, index int, reader *record.Reader) (*envelope, error) {
	join, source := config.Spec, config.Spec.Sources[index]
	e := &envelope{blank: record.Record{Source: source.Name, Subject: names.In(join.Name, 0, source.Name)}, from: source.From.Subject}
	if join.Routed() {
		e.blank.Subject = shardlog.PublishSubject(source)
	}
	fields := reader.MessageFields(index)
	if config.Trial {
		e.fields, e.supplied = fields, make([]bool, len(fields))
	} else if slices.ContainsFunc(fields, e.needsToken) {
		return nil, e.noSubject("publish them with a NATS client")
	}
	return e, nil
}

func (e *envelope) needsToken(f record.MessageField) bool { return f.InKey && e.isWild(f.Token) }

// isWild reports whether from leaves a token of the subject open.
func (e *envelope) isWild(token int) bool {
	tokens := strings.Split(e.from, ".")
	return token > 0 && (token <= len(tokens) && tokens[token-1] == "*" || token >= len(tokens) && strings.HasSuffix(e.from, ">"))
}

func (e *envelope) noSubject(remedy string) error {
	return fmt.Errorf("the key of %s is a part of the subject %s, and %w: %s", e.blank.Source, e.from, ErrNoSubject, remedy)
}

func (e *envelope) names() (names []string) {
	for _, f := range e.fields {
		names = append(names, f.Name)
	}
	return names
}

// checkFirst says what a file's first record fails to supply.
func (e *envelope) checkFirst(file string, report *report) error {
	for i, f := range e.fields {
		switch {
		case e.supplied[i], f.Token > 0 && !e.isWild(f.Token):
		case e.needsToken(f):
			return e.noSubject(fmt.Sprintf("give those of %s a field or column named %s", file, f.Name))
		default:
			report.warn("the first record of %s has no %s, which a live run takes from the message: supply it in a field or column of that name", file, f.Name)
		}
	}
	return nil
}

// fill makes rec of a JSON object. It is valid until the next call.
func (e *envelope) fill(rec *record.Record, object []byte) error {
	*rec = e.blank
	if len(e.fields) == 0 {
		rec.Data = object
		return nil
	}
	clear(e.supplied)
	e.body = append(e.body[:0], '{')
	e.decoder.ResetBytes(object)
	err := e.decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
		name := string(key)
		value, err := d.Raw()
		if err != nil {
			return err
		}
		i := e.find(name)
		if i < 0 || e.fields[i].InBody {
			e.body = append(append(append(jsonscan.AppendString(e.body, name), ':'), value...), ',')
		}
		if i < 0 {
			return nil
		}
		e.supplied[i] = true
		return supply(rec, e.fields[i], value)
	})
	if bad, ok := errors.AsType[supplyError](err); ok {
		return bad
	}
	for i, f := range e.fields {
		if !e.supplied[i] && e.needsToken(f) {
			rec.Subject = withToken(rec.Subject, f.Token, "")
		}
	}
	e.body = append(e.body[:max(len(e.body)-1, 1)], '}')
	rec.Data = e.body
	return err
}

// find returns the place of a name in fields, or -1. As among headers, letter case
// matters only between two of one name.
func (e *envelope) find(name string) int {
	if i := slices.IndexFunc(e.fields, func(f record.MessageField) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(e.fields, func(f record.MessageField) bool { return f.Header != "" && strings.EqualFold(f.Name, name) })
}
