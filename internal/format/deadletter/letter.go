// Package deadletter is the format of dead letters.
package deadletter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Letter says why a record is in no row, or why a row was not stored.
type Letter struct {
	Reason  record.Reason `json:"reason"`
	Detail  string        `json:"detail"`
	Source  string        `json:"source"`
	Key     []string      `json:"key"`
	Missing []string      `json:"missing"`
	// Table and LookupKey are set if the letter's cause is that a table had no record for a key.
	Table     string              `json:"table,omitempty"`
	LookupKey []string            `json:"lookup_key,omitempty"`
	Shard     int                 `json:"shard"`
	Seq       uint64              `json:"seq"`
	Index     uint32              `json:"index"`
	Stored    time.Time           `json:"stored,omitzero"`
	Subject   string              `json:"subject"`
	Headers   map[string][]string `json:"headers"`
	// OmittedHeaders names the credentials that Headers leaves out.
	OmittedHeaders []string `json:"omitted_headers,omitempty"`

	// A letter has one of Record, Raw and Records. Raw is input that is not JSON, or not in its
	// source's format.
	Record json.RawMessage `json:"record,omitempty"`
	Raw    []byte          `json:"raw,omitzero"`
	// Records points into the shard's log, for a row or a record too large to hold.
	Records []Pointer `json:"records,omitempty"`
	// Row has all the records of a row that the letter stands for, if they fit.
	Row []Member `json:"row,omitempty"`
}

// Member is one record of a row.
type Member struct {
	Source  string              `json:"source"`
	Stored  time.Time           `json:"stored,omitzero"`
	Subject string              `json:"subject"`
	Headers map[string][]string `json:"headers"`
	// OmittedHeaders is as in a [Letter].
	OmittedHeaders []string        `json:"omitted_headers,omitempty"`
	Record         json.RawMessage `json:"record"`
}

// OfRow reports whether the letter stands for a row that could not be made, in which case the row's
// records are not dead themselves. sources is how many sources the join has.
func (l *Letter) OfRow(sources int) bool {
	return l.Reason != record.TooLarge && (len(l.Row) > 0 || sources > 1 && (len(l.Records) > 1 || l.Table != ""))
}

// OfViewRow reports whether the letter stands for a view's row that has failed. sources is how many sources the join has.
func (l *Letter) OfViewRow(sources int) bool { return sources == 0 && len(l.Row) > 0 }

// RowRecords returns the members of Row as records.
func (l *Letter) RowRecords() (records []record.Record) {
	for _, m := range l.Row {
		records = append(records, record.Record{Source: m.Source, Subject: m.Subject, Header: record.AppendHeader(nil, m.Headers), Stored: m.Stored, Data: m.Record})
	}
	return records
}

// Pointer locates a record in the shard's log.
type Pointer struct {
	Source string `json:"source"`
	Seq    uint64 `json:"seq"`
	Index  uint32 `json:"index"`
}

// Encode returns the letter as one line of JSON. If that would be more than limit bytes, Encode
// first replaces the record by a pointer to it, and then drops other long fields.
func (l *Letter) Encode(limit int) ([]byte, error) {
	savings := []func(){
		func() {
			if l.Row = nil; l.Record != nil || l.Raw != nil {
				l.Record, l.Raw, l.Records = nil, nil, []Pointer{{l.Source, l.Seq, l.Index}}
			}
		},
		func() { l.Headers, l.OmittedHeaders = map[string][]string{}, nil },
		func() { l.Records = l.Records[:min(len(l.Records), 1)] },
		func() { l.Key, l.LookupKey, l.Subject = []string{}, nil, "" },
	}
	for {
		var line bytes.Buffer
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(l); err != nil {
			return nil, fmt.Errorf("encoding the dead letter for entry %d: %w", l.Seq, err)
		}
		if text := bytes.TrimSpace(line.Bytes()); len(text) <= limit || len(savings) == 0 {
			return text, nil
		}
		savings[0]()
		savings = savings[1:]
	}
}

// Decode reads a stored dead letter.
func Decode(data []byte) (*Letter, error) {
	var l Letter
	if err := json.Unmarshal(data, &l); err != nil {
		return nil, fmt.Errorf("not a dead letter: %w", err)
	}
	return &l, nil
}

var plainToken = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Destination returns the subject that the letter is stored on. The name of an unknown source is
// text from a producer, so it is replaced by _ if it is not a plain token.
func (l *Letter) Destination(joinName string) string {
	source := l.Source
	if !plainToken.MatchString(source) {
		source = "_"
	}
	return names.Dead(joinName, l.Shard, string(l.Reason), source)
}
