package row

import (
	"strings"

	"github.com/jetjoin/jetjoin/internal/names"
)

// SinglyHeader is "true" on a pack that stands for a message for each of its rows. Such a pack has [Notes]
// for the headers that those messages would have had.
const SinglyHeader = "Join-Singly"

// These are the [Notes] that stand for the rows' [names.KeyHeader] and [TraceHeader].
const (
	KeysHeader   = "Join-Keys"
	TracesHeader = "Join-Traces"
)

// TraceHeader is on a row whose first record had it.
const TraceHeader = "traceparent"

// NoteSeparator is between the notes in a header. No note may contain it.
const NoteSeparator = ";"

// Notes gathers the value of a header that has a note for each row of its message. The value for one row is
// just that row's note. The zero value has no row.
type Notes struct {
	text []byte // with a separator after each note
	some bool   // whether any note is not empty
}

// Add takes the note of the next row, which may be empty.
func (n *Notes) Add(note []byte) {
	n.text, n.some = append(append(n.text, note...), NoteSeparator...), n.some || len(note) > 0
}

// Size is the length of the header's value before the next note.
func (n *Notes) Size() int { return len(n.text) }

// Take sets the header, unless all the notes are empty, and resets n for the next message.
func (n *Notes) Take(header map[string][]string, name string) {
	if n.some {
		header[name] = []string{string(n.text[:len(n.text)-len(NoteSeparator)])}
	}
	n.text, n.some = n.text[:0], false
}

// ReadNotes returns the notes in a header of a message with the given number of rows. It returns nil unless
// there is one for each row.
func ReadNotes(header map[string][]string, name string, rows int) []string {
	if len(header[name]) == 0 || strings.Count(header[name][0], NoteSeparator) != rows-1 {
		return nil
	}
	return strings.Split(header[name][0], NoteSeparator)
}

// OwnHeaders are the keys and traceparents of the rows of a pack with [SinglyHeader].
type OwnHeaders struct{ keys, traces []string }

// ReadOwnHeaders reads the headers of a message with the given number of rows. singly is false, and no row has
// headers of its own, unless the message has [SinglyHeader].
func ReadOwnHeaders(header map[string][]string, rows int) (own OwnHeaders, singly bool) {
	return OwnHeaders{ReadNotes(header, KeysHeader, rows), ReadNotes(header, TracesHeader, rows)}, len(header[SinglyHeader]) > 0
}

// Set gives header the key and traceparent of the row at an index, in place of those of another row.
func (o OwnHeaders) Set(header map[string][]string, index int) {
	setNote(header, names.KeyHeader, o.keys, index)
	setNote(header, TraceHeader, o.traces, index)
}

func setNote(header map[string][]string, name string, notes []string, i int) {
	switch {
	case notes == nil:
	case notes[i] == "":
		delete(header, name)
	default:
		header[name] = notes[i : i+1 : i+1]
	}
}
