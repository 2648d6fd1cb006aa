package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ErrNoSubject is wrapped in the error for a file whose records lack a subject, although the join
// takes their key from the subject.
var ErrNoSubject = errors.New("a file's records have none")

const headerPrefix = "$header."

// An envelope gives a file's records what a message has besides its body: a subject, headers and a
// stored time. In a trial run, a field named $header.X is moved out of the body into the headers.
// Fields named $time, $subject.N and $key are moved likewise, if the join uses them.
type envelope struct {
	blank  record.Record // with nothing supplied
	from   string
	place  int // its file's index among the arguments
	trial  bool
	fields []record.MessageField
	// supplied says which of the fields the last record had.
	supplied []bool
	// bucket names a KV bucket, if the records stand for that bucket's entries.
	bucket    string
	keyUnused bool // the join does not read the entries' $key
	keyless   int  // counts the entries that were given no $key
	// timeOptional says that $time serves only to date a history's change that has no time of its own.
	timeOptional bool

	decoder jx.Decoder
	body    []byte
}

func newEnvelope(f *file) (*envelope, error) {
	join, source := f.config.Spec, f.settings()
	e := &envelope{blank: record.Record{Source: source.Name, Subject: names.In(join.Name, 0, source.Name)}, from: source.From.Subject, place: f.place, trial: f.config.Trial}
	if join.Routed() {
		e.blank.Subject = shardlog.PublishSubject(*source)
	}
	fields := f.reader.MessageFields(f.source)
	for _, c := range spec.Placing(&spec.Source{Key: source.Key, Compute: source.Compute}) {
		for i := range fields {
			fields[i].InKey = fields[i].InKey || strings.Contains(c.Expression, fields[i].Name)
		}
	}
	if table := spec.TableOf(join, f.source); table != nil && table.Bucket != "" {
		if e.bucket = table.Bucket; !slices.ContainsFunc(fields, isBucketKey) {
			fields = append(fields, record.MessageField{Name: spec.BucketKey})
			e.keyUnused = true
		}
	}
	if table := spec.TableOf(join, f.source); table != nil && table.Time != "" && !slices.ContainsFunc(fields, isStoredTime) {
		fields, e.timeOptional = append(fields, record.MessageField{Name: storedField}), true
	}
	if f.config.Trial {
		e.fields, e.supplied = fields, make([]bool, len(fields))
	} else if slices.ContainsFunc(fields, e.needsSubject) {
		return nil, e.noSubject("publish them with a NATS client")
	}
	return e, nil
}

func isBucketKey(f record.MessageField) bool { return f.Name == spec.BucketKey }

func isStoredTime(f record.MessageField) bool { return f.Name == storedField }

func (e *envelope) needsSubject(f record.MessageField) bool {
	return f.InKey && (isBucketKey(f) || e.isWild(f.Token))
}

// isWild reports whether the subject in from has a wildcard at the given token, counted from 1.
func (e *envelope) isWild(token int) bool {
	tokens := strings.Split(e.from, ".")
	return token > 0 && (token <= len(tokens) && tokens[token-1] == "*" || token >= len(tokens) && strings.HasSuffix(e.from, ">"))
}

func (e *envelope) noSubject(remedy string) error {
	if e.bucket != "" {
		return fmt.Errorf("table %s goes by the keys of the bucket %s, and %w: %s", e.blank.Source, e.bucket, ErrNoSubject, remedy)
	}
	return fmt.Errorf("the key of %s is a part of the subject %s, and %w: %s", e.blank.Source, e.from, ErrNoSubject, remedy)
}

func (e *envelope) names() (names []string) {
	for _, f := range e.fields {
		names = append(names, f.Name)
	}
	return names
}

// checkFirst warns of each message field that the join reads and that a file's first record did not
// supply. It fails if the missing field is a part of the subject that the key needs.
func (e *envelope) checkFirst(file string, report *report) error {
	for i, f := range e.fields {
		switch {
		case e.supplied[i], f.Token > 0 && !e.isWild(f.Token), isBucketKey(f) && e.keyUnused, isStoredTime(f) && e.timeOptional:
		case e.needsSubject(f):
			return e.noSubject(fmt.Sprintf("give those of %s a field or column named %s", file, f.Name))
		default:
			report.warn("the first record of %s has no %s, which a live run takes from the message: supply it in a field or column of that name", file, f.Name)
		}
	}
	return nil
}

// fill sets rec from a JSON object, moving the message fields out of the body. rec is valid until
// the next call.
func (e *envelope) fill(rec *record.Record, object []byte) error {
	*rec = e.blank
	if len(e.fields) == 0 && (!e.trial || !bytes.Contains(object, []byte(`"`+headerPrefix))) {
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
		if header, isHeader := strings.CutPrefix(name, headerPrefix); isHeader && header != "" && i < 0 {
			return supply(rec, record.MessageField{Name: name, Header: header}, value) // it may be a credential, which no body should show
		}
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
	e.completeSubject(rec)
	e.body = append(e.body[:max(len(e.body)-1, 1)], '}')
	rec.Data = e.body
	return err
}

// tombstone returns a message without a body. A file has no way to give it a key.
func (e *envelope) tombstone() record.Record {
	rec := e.blank
	clear(e.supplied)
	e.completeSubject(&rec)
	return rec
}

// completeSubject fills in the parts of rec's subject that the record did not supply.
func (e *envelope) completeSubject(rec *record.Record) {
	key := slices.IndexFunc(e.fields, isBucketKey)
	hasKey, hasToken := key >= 0 && e.supplied[key], false
	for i, f := range e.fields {
		switch {
		case f.Token == 0:
		case hasKey || e.supplied[i]:
			e.supplied[i], hasToken = true, true
		case e.isWild(f.Token):
			rec.Subject = withToken(rec.Subject, f.Token, "")
		}
	}
	if key >= 0 && !hasKey && !hasToken {
		// Give the entry a subject that has no $key and that no other entry has, since a bucket's
		// subjects are unique.
		e.keyless++
		rec.Subject = fmt.Sprintf("entry-%d-of-file-%d", e.keyless, e.place+1)
	}
}

// find returns the index of name in e.fields, or -1. If no name matches exactly, a header whose
// name differs only in letter case is accepted.
func (e *envelope) find(name string) int {
	if i := slices.IndexFunc(e.fields, func(f record.MessageField) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(e.fields, func(f record.MessageField) bool { return f.Header != "" && strings.EqualFold(f.Name, name) })
}
