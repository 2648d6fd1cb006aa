package join

import (
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// The settings of a join. docs/join-file.md says what each means.
type (
	// Spec is a join file with its defaults filled in. Get one from [Load] or [Parse].
	// One that is built or changed in Go gets no defaults. Whatever takes it returns an
	// [*Error] if it cannot run, and it must not be changed after that.
	Spec = spec.Spec
	// Source holds the settings of one source.
	Source = spec.Source
	// Table holds the settings of one table.
	Table = spec.Table
	// Computed is a field that an expression gives.
	Computed = spec.Computed
	// Each makes a record of every element of an array.
	Each = spec.Each
	// Dedupe leaves out records that are sent again.
	Dedupe = spec.Dedupe
	// From names the user's own subject that a source is read from.
	From = spec.From
	// Format says what the bodies of a source's messages are.
	Format = spec.Format
	// Framing says what stands before each protobuf message in its body.
	Framing = spec.Framing
	// Proto names the type of a source's protobuf messages.
	Proto = spec.Proto
	// Output holds the settings of the output stream.
	Output = spec.Output
	// Query holds the settings of the service that answers requests about keys.
	Query = spec.Query
	// Match says which records make a row.
	Match = spec.Match
	// Window holds the setting window.
	Window = spec.Window
	// Pick says which one of a source's records in a window is the partner.
	Pick = spec.Pick
	// Duplicates says which of two records from one source stays in a group.
	Duplicates = spec.Duplicates
	// Unmatched says what becomes of a record that times out in no row.
	Unmatched = spec.Unmatched
	// FilteredChange says what a change that fails its table's where does to its key.
	FilteredChange = spec.Filtered
	// Error is a mistake in a join file.
	Error = spec.Error
)

// The values of the match, pick, duplicates, unmatched and filtered settings.
const (
	MatchOne          = spec.MatchOne
	MatchAll          = spec.MatchAll
	MatchCollect      = spec.MatchCollect
	PickFirst         = spec.PickFirst
	PickLast          = spec.PickLast
	PickNearest       = spec.PickNearest
	DuplicatesReject  = spec.DuplicatesReject
	DuplicatesReplace = spec.DuplicatesReplace
	UnmatchedDead     = spec.UnmatchedDead
	UnmatchedDrop     = spec.UnmatchedDrop
	FilteredDelete    = spec.FilteredDelete
	FilteredIgnore    = spec.FilteredIgnore
)

// The values of the format setting.
const (
	FormatJSON     = spec.FormatJSON
	FormatText     = spec.FormatText
	FormatProtobuf = spec.FormatProtobuf
	FormatDebezium = spec.FormatDebezium
)

// The values of the proto.framing setting.
const (
	FramingNone      = spec.FramingNone
	FramingConfluent = spec.FramingConfluent
	FramingLength    = spec.FramingLength
)

// Parse reads and checks the text of a join file. Any error is an [*Error]. It reads
// no .proto file, so a protobuf source has the descriptor that is stored with the join.
func Parse(text []byte) (*Spec, error) { return joinfile.Parse(text) }

// Load reads and checks the join file at path, and the .proto files that it names.
// Any error is an [*Error].
func Load(path string) (*Spec, error) { return load.JoinFile(path, load.Required) }
