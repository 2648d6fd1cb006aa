package joinfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

var plainSubject = regexp.MustCompile(`^[^\s\pC\pZ.*>{}]+(\.[^\s\pC\pZ.*>{}]+)*$`)

func query(to *spec.Query) setter {
	return mapping(settings{
		"subject": {scalar(&to.Subject), "A subject of yours, which no stream holds, on which workers answer requests about a key. Whoever may publish to it can read records."},
	}, "subject")
}

func checkQuery(join *spec.Spec) *spec.Error {
	if text := join.Query.Subject; text != "" {
		if problem := problemOfQuery(join, text); problem != "" {
			return spec.Mistake("query.subject", fmt.Sprintf("query.subject %q: %s", spec.Shorten(text), problem))
		}
	}
	return nil
}

func problemOfQuery(join *spec.Spec, text string) string {
	switch first, _, _ := strings.Cut(text, "."); {
	case len(text) > subject.MaxTemplate:
		return fmt.Sprintf("it has %d bytes, and may have %d", len(text), subject.MaxTemplate)
	case !utf8.ValidString(text) || !plainSubject.MatchString(text):
		return fmt.Sprintf("write one subject with no space, wildcard, braces or empty token, such as ask.%s; the key goes in the request", join.Name)
	case strings.HasPrefix(first, "$") || slices.Contains([]string{"_INBOX", "_R_", "_GR_"}, first):
		return fmt.Sprintf("subjects under %s belong to NATS: name one of your own", spec.Shorten(first))
	case first == names.Root:
		return fmt.Sprintf("subjects under %s belong to the joins: name one of your own", first)
	case spec.FormOf(join) == spec.FormMatch && len(spec.RowKey(join)) == 0:
		return "the join has no key to ask for: remove query"
	}
	asked, _ := subject.Parse(text) // the cases above have all that it refuses
	for _, input := range spec.Inputs(join) {
		if input.From.Subject != "" && asked.Reaches(input.From.Subject) {
			return fmt.Sprintf("each request would become a record, because %s reads %s: change one of the two", input.Name, spec.Shorten(input.From.Subject))
		}
	}
	for _, output := range []struct{ setting, text string }{{"output.subject", join.Output.Subject}, {"output.dead", join.Output.Dead}} {
		if template, err := subject.Parse(output.text); err == nil && template.Reaches(text) {
			return fmt.Sprintf("what is published to %s could be taken for a request: change one of the two", output.setting)
		}
	}
	return ""
}
