// Package query reads the requests on a join's query.subject, and answers them from an operator's state.
package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Question is a request that suits its join.
type Question struct {
	// Table is empty if Key is the join's own.
	Table string
	Key   []string
}

// Parse reads a request. Its error says what to send instead.
func Parse(join *spec.Spec, request []byte) (q Question, err error) {
	var fields map[string]json.RawMessage
	if !utf8.Valid(request) || json.Unmarshal(request, &fields) != nil {
		return q, errors.New(`the request is not a JSON object: send one such as {"key": [42]}`)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "key" && name != "table" {
			return q, fmt.Errorf("the request has the unknown field %q: %s", spec.Shorten(name), spec.Suggest(name, []string{"key", "table"}))
		}
	}
	keyFields := spec.RowKey(join)
	if name, given := fields["table"]; given {
		table, err := tableOf(join, name)
		if err != nil {
			return q, err
		}
		q.Table, keyFields = table.Name, spec.LookedUpBy(table)
	}
	q.Key, err = parseKey(fields["key"], keyFields)
	return q, err
}

func tableOf(join *spec.Spec, value json.RawMessage) (*spec.Table, error) {
	var name string
	if len(join.Tables) == 0 {
		return nil, errors.New(`the join has no tables: leave out "table"`)
	} else if json.Unmarshal(value, &name) != nil {
		return nil, errors.New(`"table" is not a string: give a table's name`)
	}
	if table := spec.TableOf(join, spec.InputIndex(join, name)); table != nil {
		return table, nil
	}
	return nil, fmt.Errorf("the join has no table %q: %s", spec.Shorten(name), spec.Suggest(name, spec.InputNames(join)[len(join.Sources):]))
}

// parseKey reads an array with a value for each field. One value may stand alone.
func parseKey(value json.RawMessage, fields []string) (key []string, err error) {
	var values []json.RawMessage
	if value != nil && json.Unmarshal(bytes.TrimSpace(value), &values) != nil {
		values = []json.RawMessage{value}
	}
	if len(values) != len(fields) {
		return nil, fmt.Errorf(`"key" has %s, and needs %d: [%s]`, english.Plural(len(values), "value", ""), len(fields), strings.Join(fields, ", "))
	}
	key = make([]string, len(values))
	for i := range values {
		if key[i], err = record.KeyPartOf(values[i]); err != nil {
			return nil, fmt.Errorf("the key's value for %s %w, and no record has such a key", fields[i], err)
		}
	}
	return key, nil
}

// Shard returns the shard that has the answer, among a number of shards. Every shard has all of a
// table that is copied, so there the key only spreads the requests.
func (q Question) Shard(shards int) int { return names.Shard(shards, q.Key...) }

// Reads reports whether the answer is made of a table's entries.
func (q Question) Reads(join *spec.Spec, table string) bool {
	return q.Table == table || q.Table == "" && spec.FormOf(join) != spec.FormMatch
}
