package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/view"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// MostListed is how many waiting records, or windows, an answer has at most.
const MostListed = 1000

// ErrTooLarge is returned for an answer that cannot be made short enough.
var ErrTooLarge = errors.New("the answer is larger than a message may be: select or keep fewer fields, or raise the server's max_payload")

// answer has the one field that suits the question.
type answer struct {
	Waiting []json.RawMessage `json:"waiting,omitzero"`
	Windows []json.RawMessage `json:"windows,omitzero"`
	Row     json.RawMessage   `json:"row,omitzero"`
	Record  json.RawMessage   `json:"record,omitzero"`
	// More says that Waiting or Windows has only the first of the key's.
	More bool `json:"more,omitzero"`
}

// envelope is room for all of an answer but the elements of its list.
const envelope = 64

var null = json.RawMessage("null")

// Answer returns the JSON answer to a question, of at most limit bytes. It reads only the question's key,
// and changes no outcome. Call it between two events. now is by the server's clock.
func (q Question) Answer(op operator.Operator, now time.Time, limit int) (text []byte, err error) {
	var a answer
	switch v, isView := op.(*view.View); {
	case q.Table != "":
		versions := lookup.Unexpired(op.(form.Operator).Versions(q.Table, q.Key), now)
		a.Record, err = recordOf(spec.TableOf(op.Spec(), spec.InputIndex(op.Spec(), q.Table)), versions, limit)
	case isView:
		a.Row = orNull(v.Current(q.Key).Row)
	case spec.FormOf(op.Spec()) == spec.FormWindow:
		a.Windows, a.More, err = list(slices.Values(form.OpenWindows(op, q.Key)), limit)
	default:
		a.Waiting, a.More, err = list(waitingOf(op, q.Key), limit)
	}
	if err != nil {
		return nil, err
	}
	if text, err = encode(a); len(text) > limit {
		return nil, ErrTooLarge
	}
	return text, err
}

// recordOf returns a table's record: of a history the one with the latest date, and with many an array.
func recordOf(table *spec.Table, versions []lookup.Version, limit int) (json.RawMessage, error) {
	switch {
	case spec.HasMany(table):
		records := []json.RawMessage{}
		for _, v := range versions {
			if limit -= len(v.Data); limit < 0 {
				return nil, ErrTooLarge
			}
			records = append(records, v.Data)
		}
		return encode(records)
	case len(versions) == 0:
		return null, nil
	}
	return orNull(versions[len(versions)-1].Data), nil
}

func orNull(text []byte) json.RawMessage {
	if len(text) == 0 {
		return null
	}
	return text
}

// waiting is a record that waits for a partner, or whose row waits for a table.
type waiting struct {
	Source string          `json:"source"`
	Record json.RawMessage `json:"record"`
	Stored time.Time       `json:"stored"`
	Until  time.Time       `json:"until"`
	// Missing names the sources that the record has no partner from, or the table.
	Missing []string `json:"missing"`
	// Joined says that the record is in a row already.
	Joined bool `json:"joined"`
}

// waitingOf yields each of a key's records once, though it may be in several rows that wait.
func waitingOf(op operator.Operator, key []string) iter.Seq[waiting] {
	return func(yield func(waiting) bool) {
		seen := map[record.Position]bool{}
		for held := range form.HeldOf(op, key) {
			if seen[held.Position] {
				continue
			}
			seen[held.Position] = true
			rec := held.Record()
			if !yield(waiting{rec.Source, rec.Data, rec.Stored.UTC(), held.Until().UTC(), append([]string{}, held.Missing()...), held.Settled}) {
				return
			}
		}
	}
}

// list encodes as many items as fit in an answer.
func list[T any](items iter.Seq[T], limit int) (texts []json.RawMessage, more bool, _ error) {
	texts, limit = []json.RawMessage{}, limit-envelope
	for item := range items {
		text, err := encode(item)
		if err != nil {
			return nil, false, err
		}
		if limit -= len(text) + len(","); limit < 0 || len(texts) == MostListed {
			if len(texts) == 0 {
				return nil, false, ErrTooLarge
			}
			return texts, true, nil
		}
		texts = append(texts, text)
	}
	return texts, false, nil
}

// encode is json.Marshal that leaves <, > and & in a record as they are.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
