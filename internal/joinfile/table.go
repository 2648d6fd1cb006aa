package joinfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func blankTable(name string) spec.Table {
	return spec.Table{Source: blankSource(name), Wait: 5 * time.Second}
}

func tables(to *[]spec.Table) setter {
	return inputs(to, "table", maxTables, blankTable, func(t *spec.Table) setter {
		return mapping(withShared(&t.Source, settings{
			"bucket":      {scalar(&t.Bucket).matching(bucketName.String()), "The KV bucket to follow, in place of from."},
			"key":         {list(&t.Key), "The table's fields for its key. By default, a bucket's own key."},
			"by":          {list(&t.By), "The fields to look up by, as select writes them. They may be an earlier table's. A view's first table has none, and with many a view's key is the default."},
			"many":        {list(&t.Many), "The table's fields by which it is looked up, in place of its key. A row then has an array of records, in order of key."},
			"fields":      {list(&t.Fields), "The fields that the table keeps, besides its key. By default, whole records."},
			"delete_when": {condition(&t.DeleteWhen), "An expression. A change for which it is true removes its key, whatever where says."},
			"filtered": {oneOf(&t.Filtered, spec.FilteredDelete, spec.FilteredIgnore).byDefault(string(spec.FilteredDelete)),
				"What a change that fails where does: delete its key, or leave the earlier entry, for a subject that carries other kinds of record."},
			"wait":      {duration(&t.Wait, 0), "How long a row waits for a key that the table lacks."},
			"optional":  {boolean(&t.Optional), "Whether a row whose key is not found comes with nulls."},
			"unmatched": {oneOf(&t.Unmatched, spec.UnmatchedDead, spec.UnmatchedDrop), "What becomes of a row whose key is not found: dead letters, or a counted drop."},
			"time":      {scalar(&t.Time), "The field with a change's time. A row then takes the version in force at its first source's time."},
			"expire":    {duration(&t.Expire, time.Millisecond), "Forget a key that has not changed for this long. By default, never."},
			"max_held":  {size(&t.MaxHeld, 1), "What one shard may hold of the table, in memory and on disk together. Past it, the shard is blocked. By default there is no limit."},
		}))
	})
}

func (s draft) completeTable(t *spec.Table, set *layout) *spec.Error {
	path := "tables." + t.Name
	if t.Bucket != "" && t.Key == nil {
		t.Key = []string{spec.BucketKey}
	}
	if s.SourceIndex(t.Name) >= 0 {
		return spec.Mistake(path, fmt.Sprintf("%s is the name of a source too: rename one of them", t.Name))
	}
	if bad := s.completeLookup(t, set); bad != nil {
		return bad
	}
	switch {
	case t.Time != "" && !s.Timed():
		return spec.Mistake(path+".time", "a table with time is looked up at the first source's time: give every source a time, or remove it")
	case t.Bucket == "":
		return nil
	case set.has(path + ".from"):
		return spec.Mistake(path+".bucket", "a table follows a bucket or a subject: keep one of bucket and from")
	case t.Each != spec.Each{}:
		return spec.Mistake(path+".each", "a key of a bucket gives one entry of its table, so its value cannot be split: put each element under a key of its own, or read a subject with from")
	case t.Filtered == spec.FilteredIgnore:
		return spec.Mistake(path+".filtered", "a load of a bucket finds only each key's latest value, so a key that fails where cannot keep its earlier record: "+
			"remove filtered, or publish the changes to a stream and read them with from")
	case !bucketName.MatchString(t.Bucket):
		return spec.Mistake(path+".bucket", fmt.Sprintf("%q is not a bucket's name, which has letters, digits, - and _", spec.Shorten(t.Bucket)))
	case t.Bucket == names.Bucket(s.Name):
		return spec.Mistake(path+".bucket", t.Bucket+" is this join's own bucket: name one of yours")
	}
	t.From = spec.From{Subject: names.BucketSubject(t.Bucket, ">"), Stream: names.BucketStream(t.Bucket), Start: "all"}
	return nil
}

// readsNATS reports whether the input at a path has from or bucket.
func (l *layout) readsNATS(input string) bool { return l.has(input+".from") || l.has(input+".bucket") }

// completeSharing refuses a table whose messages another input also reads, unless the join file has
// the settings that make the outcome clear.
func (s draft) completeSharing(t *spec.Table) *spec.Error {
	path := "tables." + t.Name
	for i := range s.Sources {
		if source := &s.Sources[i]; spec.Overlap(source, &t.Source) && t.Time == "" && (source.Where == "" || t.Where == "") {
			return spec.Mistake(path, fmt.Sprintf("source %s reads %s and table %s reads %s, so whether a record finds itself or an earlier one would depend on timing: "+
				"give each a where that tells their records apart, or give the table a time, or make it a second source with match: all and pick: last. "+
				"For each key's current state, write a view, which has tables and no sources",
				source.Name, source.From.Subject, t.Name, t.From.Subject))
		}
	}
	sharer := slices.IndexFunc(s.Tables, func(other spec.Table) bool { return other.Name != t.Name && spec.Overlap(&other.Source, &t.Source) })
	switch mustSay := sharer >= 0 && t.Where != "" && t.Bucket == ""; {
	case mustSay && t.Filtered == "":
		return spec.Mistake(path+".where", fmt.Sprintf(`tables %s and %s both read %s, so say what a change that fails this where means: `+
			`add "filtered: ignore" if it is another kind of record, or "filtered: delete" if its key has left %[1]s`, t.Name, s.Tables[sharer].Name, t.From.Subject))
	case !mustSay && t.Filtered == spec.FilteredDelete:
		t.Filtered = "" // writing out the default must give the same settings as leaving it out
	}
	return nil
}

// completeSingleSource is for a join of one source, whose records wait for no partner.
func (s draft) completeSingleSource(set *layout) *spec.Error {
	only, remedy := &s.Sources[0], "a table has its own wait, optional and unmatched"
	if len(s.Tables) == 0 {
		remedy = "add another source, or remove it"
	}
	for _, setting := range []string{"timeout", "retries", "duplicates", "sources." + only.Name + ".optional", "sources." + only.Name + ".unmatched"} {
		if set.has(setting) {
			return spec.Mistake(setting, setting+" applies only between two or more sources: "+remedy)
		}
	}
	if s.Match != spec.MatchOne {
		return spec.Mistake("match", "match applies only between two or more sources: remove it")
	}
	if s.Key == nil && only.Key == nil && len(s.Tables) > 0 {
		for _, by := range s.Tables[0].By {
			s.Key = append(s.Key, strings.TrimPrefix(by, only.Name+":"))
		}
	}
	return nil
}
