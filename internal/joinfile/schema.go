package joinfile

import (
	"encoding/json"
)

// shape is the values that a setter takes, as a JSON Schema. Each keyword applies to
// values of its own type only, so one shape can take a value or a mapping.
type shape struct {
	Dialect     string   `json:"$schema,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type"`
	Default     any      `json:"default,omitempty"`

	Enum    []string `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Minimum *int     `json:"minimum,omitempty"`
	Maximum *int     `json:"maximum,omitempty"`

	Items    *shape `json:"items,omitempty"`
	MinItems int    `json:"minItems,omitempty"`

	Settings map[string]shape `json:"properties,omitempty"`
	Required []string         `json:"required,omitempty"`
	AnyOf    json.RawMessage  `json:"anyOf,omitempty"`
	// Entries is for a mapping whose names are the user's.
	Entries *shape `json:"-"`
}

// These are the types that YAML may give a value which the parser reads as text.
var (
	plain       = []string{"string", "number", "boolean"}
	plainOrNull = []string{"string", "number", "boolean", "null"}
)

// byDefault sets the default value that the schema shows.
func (s setter) byDefault(text string) setter {
	s.shape.Default = text
	return s
}

// matching sets the pattern that the schema shows. The setter does not enforce the pattern, which
// is checked later with the whole file.
func (s setter) matching(pattern string) setter {
	s.shape.Pattern = pattern
	return s
}

// MarshalJSON adds what a mapping may hold besides its settings.
func (s shape) MarshalJSON() ([]byte, error) {
	type keywords shape
	whole := struct {
		keywords
		Others any `json:"additionalProperties,omitempty"`
	}{keywords: keywords(s)}
	if s.Entries != nil {
		whole.Others = s.Entries
	} else if s.Settings != nil {
		whole.Others = false
	}
	return json.Marshal(whole)
}

func fileShape() shape { return draft{defaults()}.setter().shape }

// Schema returns the JSON Schema of a join file. It has each setting's name and form,
// and not the rules between settings.
func Schema() ([]byte, error) {
	file := fileShape()
	file.Dialect = "http://json-schema.org/draft-07/schema#" // the newest that all editors know
	// A file has sources, and then each table has by, or else it is a view.
	file.AnyOf = json.RawMessage(`[
		{"required": ["sources"], "properties": {"tables": {"additionalProperties": {"required": ["by"]}}}},
		{"required": ["tables"], "not": {"required": ["sources"]}}]`)
	file.Title, file.Description = "jetjoin join file", "One join. worker check also tests that its settings agree."
	return json.MarshalIndent(file, "", "  ")
}
