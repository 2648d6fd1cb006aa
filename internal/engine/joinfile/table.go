package joinfile

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (s draft) readTables(v value) *spec.Error {
	return v.eachEntry(func(name string, v value) *spec.Error {
		if len(s.Tables) == maxTables {
			return v.wrong(fmt.Sprintf("is one table too many: the limit is %d", maxTables))
		}
		s.Tables = append(s.Tables, spec.Table{
			Source: spec.Source{Name: name, Unmatched: spec.UnmatchedDead}, Wait: 5 * time.Second, MaxHeld: 1_000_000_000,
		})
		t := &s.Tables[len(s.Tables)-1]
		return source{&t.Source}.settingsWith(settings{
			"bucket":      scalar(&t.Bucket),
			"by":          list(&t.By),
			"delete_when": condition(&t.DeleteWhen),
			"wait":        duration(&t.Wait, 0),
			"expire":      duration(&t.Expire, time.Millisecond),
			"max_held":    size(&t.MaxHeld, 1),
		}).read(v)
	})
}

func (s draft) completeTable(t *spec.Table, set *layout) *spec.Error {
	path := "tables." + t.Name
	if t.Bucket != "" && t.Key == nil {
		t.Key = []string{spec.BucketKey}
	}
	switch {
	case s.SourceIndex(t.Name) >= 0:
		return spec.Mistake(path, fmt.Sprintf("%s is the name of a source too: rename one of them", t.Name))
	case t.By == nil:
		return spec.Mistake(path, fmt.Sprintf(`table %s needs the fields to look it up by, such as "by: %s:id"`, t.Name, s.Sources[0].Name))
	case t.Key == nil:
		return spec.Mistake(path, fmt.Sprintf(`table %s needs its own fields for the key, such as "key: id"`, t.Name))
	case len(t.By) != len(t.Key):
		return spec.Mistake(path+".by", fmt.Sprintf("the key of %s is %v but by is %v: give them as many fields, in the same order", t.Name, t.Key, t.By))
	case t.Time != "" && !s.Timed():
		return spec.Mistake(path+".time", "a table with time is looked up at the first source's time: give every source a time, or remove it")
	case t.Bucket == "":
		return nil
	case set.has(path + ".from"):
		return spec.Mistake(path+".bucket", "a table follows a bucket or a subject: keep one of bucket and from")
	case !bucketName.MatchString(t.Bucket):
		return spec.Mistake(path+".bucket", fmt.Sprintf("%q is not a bucket's name, which has letters, digits, - and _", spec.Shorten(t.Bucket)))
	case t.Bucket == names.Bucket(s.Name):
		return spec.Mistake(path+".bucket", t.Bucket+" is this join's own bucket: name one of yours")
	}
	t.From = spec.From{Subject: names.BucketSubject(t.Bucket, ">"), Stream: names.BucketStream(t.Bucket), Start: "all"}
	return nil
}

// completeLookup is for a join of one source, whose every record is looked up at once.
func (s draft) completeLookup(set *layout) *spec.Error {
	only := &s.Sources[0]
	for _, setting := range []string{"timeout", "retries", "duplicates", "sources." + only.Name + ".optional", "sources." + only.Name + ".unmatched"} {
		if set.has(setting) {
			return spec.Mistake(setting, setting+" applies only between two or more sources: a table has its own wait, optional and unmatched")
		}
	}
	if s.Match != spec.MatchOne {
		return spec.Mistake("match", "match applies only between two or more sources: remove it")
	}
	if s.Key == nil && only.Key == nil {
		for _, by := range s.Tables[0].By {
			s.Key = append(s.Key, strings.TrimPrefix(by, only.Name+":"))
		}
	}
	return nil
}
