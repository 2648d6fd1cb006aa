package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Table holds the settings of one table. Its changes are read as a source's records
// are, and Time makes it a history.
type Table struct {
	Source
	// Bucket is the KV bucket that it follows. From then names that bucket's stream.
	Bucket string `json:"bucket,omitempty"`
	// By lists the fields of a row to look up by, as Select writes them.
	By         []string `json:"by"`
	DeleteWhen string   `json:"delete_when,omitempty"`
	// Filtered is empty for the default, which is [FilteredDelete].
	Filtered Filtered      `json:"filtered,omitempty"`
	Wait     time.Duration `json:"wait"`
	// Expire is zero for never.
	Expire  time.Duration `json:"expire,omitempty"`
	MaxHeld int64         `json:"max_held"`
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

// Divided reports whether each shard holds only its own keys of a table. Any other
// is copied to all of them.
func Divided(s *Spec, t *Table) bool {
	if len(t.By) != len(s.Sources[0].Key) || Rekeyed(t) {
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

// Rekeyed reports whether a table follows a bucket by a key that the bucket's own
// does not give. A delete then cannot say which shard has the entry.
func Rekeyed(t *Table) bool {
	return t.Bucket != "" && slices.ContainsFunc(t.Key, func(field string) bool {
		return field != BucketKey && !strings.HasPrefix(field, "$subject.")
	})
}

// SharesKeys reports whether several keys of a table's bucket may give one key of the table.
func SharesKeys(t *Table) bool { return t.Bucket != "" && !slices.Contains(t.Key, BucketKey) }

// KeyedBySubject reports whether a table's key is its bucket's own, or tokens of that.
// A join that writes the bucket encodes the values in such a key.
func KeyedBySubject(t *Table) bool { return t.Bucket != "" && !Rekeyed(t) }

// Kept returns the fields that a table with fields keeps of a record, or nil for all.
func Kept(t *Table) []string {
	if len(t.Fields) == 0 {
		return nil
	}
	kept := slices.Concat(t.Key, t.Fields)
	for _, c := range t.Compute {
		kept = append(kept, c.Name)
	}
	return kept
}

// Recipe sums up the expressions that decide what a bucket's table holds, so that to change
// one takes a new load. It is empty for a history, which would lose its earlier versions.
func Recipe(t *Table) string {
	// Fields can be computed anew from whole records.
	wholeAndAll := len(t.Fields) == 0 && t.Where == "" && t.DeleteWhen == ""
	if t.Bucket == "" || t.Time != "" || wholeAndAll {
		return ""
	}
	return fmt.Sprintf("%q %q %q %t", t.Compute, t.Where, t.DeleteWhen, t.Filtered == FilteredIgnore)
}

// Outdates reports whether a table's entries cannot be had from those that earlier settings made.
func Outdates(was, now *Table) bool {
	unnarrowed := *now
	unnarrowed.Fields = was.Fields
	return Widens(was, now) || Recipe(&unnarrowed) != Recipe(was)
}
