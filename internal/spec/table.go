package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Table holds the settings of one table. Its changes are read in the same way as a source's
// records. If Time is set, the table is a history, which keeps earlier versions of each entry.
type Table struct {
	Source
	// Bucket is the KV bucket that it follows. From then names that bucket's stream.
	Bucket string `json:"bucket,omitempty"`
	// By lists the fields of a row to look up by, as Select writes them.
	By []string `json:"by"`
	// Many lists the table's own fields by which it is looked up, in place of its key. A row then has an array.
	Many       []string `json:"many,omitempty"`
	DeleteWhen string   `json:"delete_when,omitempty"`
	// Filtered is empty for the default, which is [FilteredDelete].
	Filtered Filtered      `json:"filtered,omitempty"`
	Wait     time.Duration `json:"wait"`
	// Expire is zero for never.
	Expire time.Duration `json:"expire,omitempty"`
	// MaxHeld is zero for no limit.
	MaxHeld int64 `json:"max_held"`
}

// Filtered says what a change that fails its table's where does to its key.
type Filtered string

// The values of the filtered setting.
const (
	FilteredDelete Filtered = "delete"
	FilteredIgnore Filtered = "ignore"
)

// BucketKey is the field that holds a bucket's own key.
const BucketKey = "$key"

// Divided reports whether a table is divided among the shards, so that each shard holds only its
// own keys or, with many, the records of its own rows. A table that is not divided is copied to every shard.
func Divided(s *Spec, t *Table) bool {
	switch {
	case Rekeyed(t), HasMany(t) && SharesKeys(t): // a change may bring back a record that any shard could need
		return false
	case FormOf(s) == FormView:
		return ByViewKey(s, t)
	case len(t.By) != len(s.Sources[0].Key):
		return false
	}
	for part, by := range t.By {
		own := func(source Source) bool { return by == source.Name+":"+source.Key[part] }
		other := func(source Source) bool { return by != source.Key[part] }
		if !slices.ContainsFunc(s.Sources, own) && slices.ContainsFunc(s.Sources, other) {
			return false
		}
	}
	return true
}

// Rekeyed reports whether a table follows a bucket, but has a key that cannot be worked out from
// the bucket's key. A delete in the bucket then does not show which shard has the entry.
func Rekeyed(t *Table) bool {
	return t.Bucket != "" && slices.ContainsFunc(t.Key, func(field string) bool {
		return field != BucketKey && !strings.HasPrefix(field, "$subject.")
	})
}

// SharesKeys reports whether several keys of a table's bucket may give one key of the table.
func SharesKeys(t *Table) bool { return t.Bucket != "" && !slices.Contains(t.Key, BucketKey) }

// KeyedBySubject reports whether a table's key is its bucket's key, or is made of tokens of the
// bucket's key. If a join writes the bucket, the values in such a key are encoded.
func KeyedBySubject(t *Table) bool { return t.Bucket != "" && !Rekeyed(t) }

// Kept returns the fields of a record that a table keeps, or nil if the table has no setting fields
// and so keeps them all.
func Kept(t *Table) []string {
	if len(t.Fields) == 0 {
		return nil
	}
	kept := slices.Concat(t.Key, t.Many, t.Fields)
	for _, c := range t.Compute {
		kept = append(kept, c.Name)
	}
	return kept
}

// Recipe sums up the expressions that decide what a bucket's table holds. If the recipe changes,
// the bucket must be loaded again. The recipe of a history is empty, because a new load would lose
// the history's earlier versions.
func Recipe(t *Table) string {
	// A table that keeps every record whole can compute its fields again without a new load.
	wholeAndAll := len(t.Fields) == 0 && t.Where == "" && t.DeleteWhen == ""
	if t.Bucket == "" || t.Time != "" || wholeAndAll {
		return ""
	}
	return fmt.Sprintf("%q %q %q %t", t.Compute, t.Where, t.DeleteWhen, t.Filtered == FilteredIgnore)
}

// Outdates reports whether a table's entries under the settings now cannot be derived from the
// entries that were stored under the settings was.
func Outdates(was, now *Table) bool {
	unnarrowed := *now
	unnarrowed.Fields = was.Fields
	return Widens(was, now) || Recipe(&unnarrowed) != Recipe(was)
}
