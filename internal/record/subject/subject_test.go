package subject_test

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/record/subject"
)

func parse(t testing.TB, text string) *subject.Template {
	t.Helper()
	template, err := subject.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return template
}

func TestRender(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"rows", `not read`, "rows"},
		{"billing.unpaid.{region}", `{"id":1,"region":"eu"}`, "billing.unpaid.eu"},
		{"a.{region}", `{"region":"eu.west >"}`, "a.eu%2Ewest%20%3E"},
		{"a.{region}", `{"region":null}`, "a._"},
		{"a.{region}", `{"region":""}`, "a._"},
		{"a.{region}", `{"other":{"region":"eu"}}`, "a._"},
		{"a.{region}", `{"region":"_"}`, "a.%5F"},
		{"a.{region}", `{"region":"*\r\n\u00e9_-~%"}`, "a.%2A%0D%0A%C3%A9_-~%25"},
		{"a.{n}.{ok}.{list}", `{"n":-19.99,"ok":true,"list":[1]}`, "a.-19%2E99.true.%5B1%5D"},
		{"a.v{n}-{n}.{customer.email}", `{"n":228930314431312345,"customer.email":"a@b"}`, "a.v228930314431312345-228930314431312345.a%40b"},
		{"a.{id}", `{"deep":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `,"id":7}`, "a.7"},
		{"$KV.LAST.{device}", `{"device":"aa:bb"}`, "$KV.LAST.aa=3Abb"},
		{"$KV.LAST.{device}", `{"device":"=~%"}`, "$KV.LAST.=3D=7E=25"},
	} {
		if got, err := parse(t, c[0]).Render([]byte(c[1])); got != c[2] || err != nil {
			t.Errorf("%s for %s: got %q and %v, want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestSubjectIsBounded(t *testing.T) {
	t.Parallel()
	for length, fits := range map[int]bool{subject.MaxLength - 2: true, subject.MaxLength - 1: false, 1 << 20: false} {
		if _, err := parse(t, "a.{x}").Render([]byte(`{"x":"` + strings.Repeat("x", length) + `"}`)); (err == nil) != fits {
			t.Errorf("a value of %d bytes: got %v", length, err)
		}
	}
}

func TestReaches(t *testing.T) {
	t.Parallel()
	for filter, want := range map[string]bool{
		">": true, "a.>": true, "*.*.c": true, "a.v1.c": true, "a.v1.>": true,
		"a.v.c": false, "a.w1.c": false, "a.v1": false, "a.v1.c.>": false, "a.v1.c.d": false, "b.>": false,
	} {
		if got := parse(t, "a.v{n}.c").Reaches(filter); got != want {
			t.Errorf("%s: got %v", filter, got)
		}
	}
}

// Whatever the template and the text, the subject is one that a server takes, in the
// template's filter and outside all that is reserved, and the text can be read back from it.
func FuzzRender(f *testing.F) {
	for _, template := range []string{"a.{x}", "$KV.B.{x}", "a.{x}{x}.b", "{x}.API.INFO", "joi{x}.a.out.0", "$KV.{x}.settings", "$KV.JOIN{x}.settings"} {
		for _, text := range []string{"", "_", "$JS", "n", "a.b", "*", ">", " \t\r\n", "%2E=2E", "\x00é"} {
			f.Add(template, text)
		}
	}
	reserved := regexp.MustCompile(`^(\$[^K]|_INBOX\.|join\.|\$KV\.JOIN_)`)
	bucketKey := regexp.MustCompile(`^\$KV\.[-\w]+\.[-/=.\w]+$`)
	f.Fuzz(func(t *testing.T, text, value string) {
		template, err := subject.Parse(text)
		if err != nil {
			return
		}
		row, _ := json.Marshal(map[string]string{"x": value})
		got, err := template.Render(row)
		if err != nil {
			return
		}
		if !server.IsValidPublishSubject(got) || !server.SubjectMatchesFilter(got, template.Filter()) || !template.Reaches(got) ||
			reserved.MatchString(got) || template.Bucket() != "" && !bucketKey.MatchString(got) {
			t.Fatalf("%q for %q gives %q", text, value, got)
		}
		if token, plain := strings.CutPrefix(got, "a."); plain && text == "a.{x}" && value != "" && value == strings.ToValidUTF8(value, "") {
			if back, _ := url.PathUnescape(token); back != value || token == "_" {
				t.Fatalf("%q gives %q", value, got)
			}
		}
	})
}
