// Package spec holds the settings of a join.
//
// Package join exports these types as they are, so a field or a method that is
// added to one is public for good. What only the engine needs is a function.
package spec

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
)

// Spec is a join file with its defaults filled in. Its JSON form is how settings are stored in JetStream.
type Spec struct {
	Name    string   `json:"name"`
	Sources []Source `json:"sources"`
	Tables  []Table  `json:"tables,omitempty"`
	// Key is the key as the file names it or as it was inferred. It is empty
	// when every source names its own.
	Key         []string `json:"key,omitempty"`
	KeyInferred bool     `json:"key_inferred,omitempty"`
	// Compute and Where apply to each row, once its tables are looked up.
	Compute []Computed `json:"compute,omitempty"`
	Where   string     `json:"where,omitempty"`
	// Select lists the row's fields. Empty means each source's whole record.
	Select     []string      `json:"select,omitempty"`
	Window     Window        `json:"window,omitzero"`
	Match      Match         `json:"match"`
	Timeout    time.Duration `json:"timeout"`
	Retries    int           `json:"retries"`
	Duplicates Duplicates    `json:"duplicates"`
	Lateness   time.Duration `json:"lateness"`
	Idle       time.Duration `json:"idle"`
	// Settle is how long a view's changed row waits for further changes.
	Settle time.Duration `json:"settle,omitempty"`
	// MaxWaiting is zero when the file does not set it: see [Spec.WaitingLimit].
	MaxWaiting int64 `json:"max_waiting,omitempty"`
	Shards     int   `json:"shards"`
	// Replicas is zero when the file does not set it. A new join then gets three where
	// the cluster allows it, and a join that exists keeps what it has.
	Replicas int `json:"replicas,omitempty"`
	// MaxBytes limits each stream. Zero means no limit.
	MaxBytes int64         `json:"max_bytes,omitempty"`
	Keep     time.Duration `json:"keep"`
	Output   Output        `json:"output"`
	Query    Query         `json:"query,omitzero"`
}

// Output holds the settings of the output stream.
type Output struct {
	MaxAge time.Duration `json:"max_age"`
	// Pack is the most rows in a message. Zero with a Subject stores the rows in packs, and publishes them to
	// Subject one a message. Zero without a Subject is the same as 1.
	Pack int `json:"pack"`
	// Subject is where rows are published as well, with {name} for a field of the row.
	Subject string `json:"subject,omitempty"`
	// Dead is where dead letters are published as well, with {reason} and {source}.
	Dead string `json:"dead,omitempty"`
	// Create has a stream made for Subject, and one for Dead, if none holds it.
	Create bool `json:"create,omitempty"`
}

// Source holds the settings of one source.
type Source struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields,omitempty"`
	// Key is this source's fields for the key, whether its own or the join's.
	Key        []string      `json:"key"`
	Optional   bool          `json:"optional,omitempty"`
	Unmatched  Unmatched     `json:"unmatched"`
	Time       string        `json:"time,omitempty"`
	TimeFormat string        `json:"time_format,omitempty"`
	TimeZone   string        `json:"time_zone,omitempty"`
	Before     time.Duration `json:"before,omitempty"`
	After      time.Duration `json:"after,omitempty"`
	Pick       Pick          `json:"pick,omitempty"`
	// Types, Nulls and Decimal say how to read this source's CSV files.
	Types   map[string]string `json:"types,omitempty"`
	Nulls   []string          `json:"nulls,omitempty"`
	Decimal string            `json:"decimal,omitempty"`
	// Columns name the columns of CSV files that have no header.
	Columns []string `json:"columns,omitempty"`
	// Escape is "backslash" for CSV files that write a quote inside quotes as \".
	Escape string `json:"escape,omitempty"`
	// Encoding is the WHATWG name of the code page of this source's files.
	Encoding string `json:"encoding,omitempty"`
	From     From   `json:"from,omitzero"`
	// Format and Proto say how the router decodes this source's messages.
	Format Format `json:"format,omitempty"`
	Proto  Proto  `json:"proto,omitzero"`
	// A record passes through these in turn. Its key and time are read before Dedupe.
	Each    Each       `json:"each,omitzero"`
	Compute []Computed `json:"compute,omitempty"`
	Where   string     `json:"where,omitempty"`
	Dedupe  Dedupe     `json:"dedupe,omitzero"`
	// Hold lists the only fields that are stored, besides those that the key and the time need.
	// Empty means all.
	Hold []string `json:"hold,omitempty"`
}

// From names the user's own subject that a source is read from.
type From struct {
	Subject string `json:"subject"`
	// Stream names the stream to read, or several with spaces between. If it is empty, they are looked up.
	Stream string `json:"stream,omitempty"`
	// Start is "all", "new", a time or a duration, as written.
	Start  string `json:"start"`
	Create bool   `json:"create,omitempty"`
	// Join names the join whose rows are read. Subject and Stream are then that one's.
	Join string `json:"join,omitempty"`
}

// Match says which records make a row.
type Match string

// The values of the match setting.
const (
	MatchOne     Match = "one"
	MatchAll     Match = "all"
	MatchCollect Match = "collect"
)

// Pick says which one of a source's records in a window is the partner. If it is empty, all are.
type Pick string

// The values of the pick setting.
const (
	PickFirst   Pick = "first"
	PickLast    Pick = "last"
	PickNearest Pick = "nearest"
)

// Duplicates says which of two records from one source stays in a group.
type Duplicates string

// The values of the duplicates setting.
const (
	DuplicatesReject  Duplicates = "reject"
	DuplicatesReplace Duplicates = "replace"
)

// Unmatched says what becomes of a record that times out in no row.
type Unmatched string

// The values of the unmatched setting.
const (
	UnmatchedDead Unmatched = "dead"
	UnmatchedDrop Unmatched = "drop"
)

// EscapeBackslash is the one value of the escape setting.
const EscapeBackslash = "backslash"

// Anchor is the source that windows are measured from.
const Anchor = 0

// sources lets the methods, which are public, answer for a nil Spec.
func (s *Spec) sources() []Source {
	if s == nil {
		return nil
	}
	return s.Sources
}

// SourceIndex returns the place of the named source in Sources, or -1.
func (s *Spec) SourceIndex(name string) int {
	for i := range s.sources() {
		if s.Sources[i].Name == name {
			return i
		}
	}
	return -1
}

// SourceNames returns the names of the sources, in order.
func (s *Spec) SourceNames() []string {
	names := make([]string, len(s.sources()))
	for i, source := range s.sources() {
		names[i] = source.Name
	}
	return names
}

// Timed reports whether records carry their own time.
func (s *Spec) Timed() bool { return len(s.sources()) > 0 && s.Sources[0].Time != "" }

// Routed reports whether the sources and tables are read from the user's own streams.
func (s *Spec) Routed() bool {
	return s != nil && len(s.Sources)+len(s.Tables) > 0 && Input(s, 0).From.Subject != ""
}

// StandsAlone reports whether a record of a source makes a row by itself. In a window none does.
func StandsAlone(s *Spec, source int) bool {
	if FormOf(s) == FormWindow {
		return false
	}
	for i := range s.Sources {
		if i != source && !s.Sources[i].Optional {
			return false
		}
	}
	return true
}

// Picks reports whether any source has pick.
func Picks(join *Spec) bool {
	return slices.ContainsFunc(join.Sources, func(s Source) bool { return s.Pick != "" })
}

// Keyless reports whether the join has no key, which only a join of one source and no table may.
// All its records belong to one shard, and so keep their order.
func Keyless(join *Spec) bool { return len(RowKey(join)) == 0 }

// KeyText names a join's key: as one list if the sources agree, else by source.
func KeyText(join *Spec) string {
	if Keyless(join) {
		return "none"
	}
	var bySource []string
	first, agree := strings.Join(RowKey(join), ", "), true
	for _, source := range join.Sources {
		key := strings.Join(source.Key, ", ")
		bySource, agree = append(bySource, key+" in "+source.Name), agree && key == first
	}
	if agree {
		return first
	}
	return strings.Join(bySource, "; ")
}

// WaitingLimit is max_waiting in bytes, or the largest number if the file sets no limit.
func (s *Spec) WaitingLimit() int64 {
	if s == nil || s.MaxWaiting == 0 {
		return math.MaxInt64
	}
	return s.MaxWaiting
}

// Wait is how long past its own time a record of the given source waits for
// partners, retries included.
func (s *Spec) Wait(source int) time.Duration {
	switch {
	case s != nil && s.Window != Window{}:
		return Longest(s.Window)
	case s != nil && s.Match == MatchOne:
		return s.Timeout * time.Duration(s.Retries+1)
	case source < 0 || source >= len(s.sources()) || len(s.Sources) == 1:
		return 0
	case source == Anchor:
		byAfter := func(a, b Source) int { return cmp.Compare(a.After, b.After) }
		return slices.MaxFunc(s.Sources[1:], byAfter).After
	default:
		return s.Sources[source].Before
	}
}

// WholeWait is the longest that a record of any source waits.
func WholeWait(s *Spec) (longest time.Duration) {
	for source := range s.Sources {
		longest = max(longest, s.Wait(source))
	}
	return longest
}

// StartTime returns the earliest stored time to read, for a join created at
// the given moment. It is the zero time for "all".
func (f From) StartTime(created time.Time) (time.Time, bool) {
	switch f.Start {
	case "all":
		return time.Time{}, true
	case "new":
		return created, true
	}
	if ago, err := ParseDuration(f.Start); err == nil {
		return created.Add(-ago), true
	}
	return eventtime.ParseCalendar([]byte(f.Start))
}
