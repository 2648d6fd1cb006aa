// Package subject makes a row's subject from the template in output.subject.
package subject

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// MaxTemplate is how many bytes a template may have.
const MaxTemplate = 255

var (
	subjectText = regexp.MustCompile(`^[^\s\pC\pZ*>]*$`)
	keyText     = regexp.MustCompile(`^[-/_=A-Za-z0-9]*$`)
	bucketName  = regexp.MustCompile(`^[-_A-Za-z0-9]+$`)
)

// Template is a subject in which {name} stands for a field of the row. No row can change the number
// of tokens in the subject, the first token, or the bucket.
type Template struct {
	tokens []token
	fields []string // without repeats
	bucket string
}

// token is one token of a template, as texts with a field between each pair of them. So texts has
// one more element than fields.
type token struct {
	texts  []string
	fields []int // places in Template.fields
}

func (t token) fixed() bool { return len(t.fields) == 0 }

// Parse reads a template. Its error says what to write instead.
func Parse(text string) (*Template, error) {
	if len(text) > MaxTemplate {
		return nil, fmt.Errorf("it has %d bytes, and may have %d", len(text), MaxTemplate)
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8")
	}
	t := &Template{}
	if err := t.split(text); err != nil {
		return nil, err
	}
	for _, token := range t.tokens {
		if token.fixed() && token.texts[0] == "" {
			return nil, errors.New("it has an empty token: put text between all dots, and no dot at either end")
		}
		if !subjectText.MatchString(strings.Join(token.texts, "")) {
			return nil, errors.New("it has a space, a wildcard or a control character, and a row is published to one subject: write {name} for a field of the row")
		}
	}
	return t, t.checkRealm()
}

func (t *Template) split(text string) error {
	for next := (token{}); ; {
		end := strings.IndexAny(text, ".{}")
		if end < 0 {
			t.tokens = append(t.tokens, token{append(next.texts, text), next.fields})
			return nil
		}
		next.texts = append(next.texts, text[:end])
		if text[end] == '.' {
			t.tokens, next, text = append(t.tokens, next), token{}, text[end+1:]
			continue
		}
		name, rest, closed := strings.Cut(text[end+1:], "}")
		if text[end] == '}' || !closed || name == "" || strings.Contains(name, "{") {
			return errors.New("its braces must come in pairs, each around the name of a field of the row, as in rows.{region}")
		}
		if !slices.Contains(t.fields, name) {
			t.fields = append(t.fields, name)
		}
		next.fields, text = append(next.fields, slices.Index(t.fields, name)), rest
	}
}

// checkRealm keeps rows out of the subjects that mean something to NATS or to a join.
func (t *Template) checkRealm() error {
	switch first := t.tokens[0].texts[0]; {
	case !t.tokens[0].fixed():
		return errors.New("its first token has a field, by which a row could reach any subject: start it with a token of its own, as in rows.{region}")
	case first == "$KV":
		return t.checkBucket()
	case strings.HasPrefix(first, "$") || slices.Contains([]string{"_INBOX", "_R_", "_GR_"}, first):
		return fmt.Errorf("subjects under %s belong to NATS: name one of your own, or $KV.BUCKET.{name} for a bucket", spec.Shorten(first))
	case first == names.Root:
		return fmt.Errorf("subjects under %s belong to the joins: name one of your own. For another join to read the rows, give it from: {join: NAME}", first)
	}
	return nil
}

func (t *Template) checkBucket() error {
	if len(t.tokens) < 3 || !t.tokens[1].fixed() || !bucketName.MatchString(t.tokens[1].texts[0]) {
		return errors.New("write a bucket as $KV.BUCKET.KEY, with letters, digits, - and _ for BUCKET, and fields only in KEY")
	}
	if t.bucket = t.tokens[1].texts[0]; strings.HasPrefix(t.bucket, names.Bucket("")) {
		return fmt.Errorf("buckets that start with %s belong to the joins: name one of your own", names.Bucket(""))
	}
	for _, token := range t.tokens[2:] {
		if !keyText.MatchString(strings.Join(token.texts, "")) {
			return errors.New("a bucket's key may have only letters, digits, dots and - / _ =")
		}
	}
	return nil
}

// Fields returns the names between braces.
func (t *Template) Fields() []string { return t.fields }

// Bucket returns the KV bucket that rows go to, or "" if the subject is not a bucket's.
func (t *Template) Bucket() string { return t.bucket }

// Filter matches every row's subject: it has * for each token with a field.
func (t *Template) Filter() string {
	tokens := make([]string, len(t.tokens))
	for i, token := range t.tokens {
		if tokens[i] = "*"; token.fixed() {
			tokens[i] = token.texts[0]
		}
	}
	return strings.Join(tokens, ".")
}

// Reaches reports whether some row's subject could match a filter.
func (t *Template) Reaches(filter string) bool {
	wanted := strings.Split(filter, ".")
	for i, token := range t.tokens {
		switch {
		case i == len(wanted):
			return false
		case wanted[i] == ">":
			return true
		case wanted[i] != "*" && !token.mayBe(wanted[i]):
			return false
		}
	}
	return len(wanted) == len(t.tokens)
}

func (t token) mayBe(text string) bool {
	quoted := make([]string, len(t.texts))
	for i := range quoted {
		quoted[i] = regexp.QuoteMeta(t.texts[i])
	}
	return regexp.MustCompile("^" + strings.Join(quoted, ".+") + "$").MatchString(text)
}
