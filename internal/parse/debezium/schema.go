package debezium

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// schema is Kafka Connect's description of a value.
type schema struct {
	Type string `json:"type"`
	// Name is that of a logical type, such as a date, which gives the value its meaning.
	Name       string `json:"name"`
	Parameters struct {
		Scale json.Number `json:"scale"`
	} `json:"parameters"`
	Field  string    `json:"field"`  // its name in a struct
	Fields []*schema `json:"fields"` // of a struct
	Items  *schema   `json:"items"`  // of an array
	Values *schema   `json:"values"` // of a map

	byField map[string]*schema
	logical *logicalType // nil if the value stays as it is sent
	scale   int32        // of a decimal
}

// prepare works out what each value would otherwise have to look up.
func (s *schema) prepare(path string) error {
	if s == nil {
		return nil
	}
	if s.logical = logicalTypes[s.Name]; s.Name == decimalName {
		scale, err := strconv.ParseInt(string(s.Parameters.Scale), 10, 32)
		if err != nil {
			return fmt.Errorf("the event's schema gives the decimal %q the scale %q, which is not a whole number", path, excerpt([]byte(s.Parameters.Scale)))
		}
		s.scale = int32(scale)
	}
	s.byField = make(map[string]*schema, len(s.Fields))
	for _, field := range s.Fields {
		if field == nil {
			continue
		}
		s.byField[field.Field] = field
		if err := field.prepare(path + "." + excerpt([]byte(field.Field))); err != nil {
			return err
		}
	}
	if err := s.Items.prepare(path); err != nil {
		return err
	}
	return s.Values.prepare(path)
}

// imageSchemas are those of an event's two images of the row. Either may be nil.
type imageSchemas struct{ before, after *schema }

func parseSchema(text []byte) (images imageSchemas, err error) {
	var event schema
	if err := json.Unmarshal(text, &event); err != nil {
		return images, fmt.Errorf(`%s: its field "schema" is %s, which is not a schema of Kafka Connect`, notAnEvent, excerpt(text))
	}
	for _, field := range event.Fields {
		switch {
		case field == nil:
		case field.Field == "before":
			images.before = field
		case field.Field == "after":
			images.after = field
		}
	}
	if err := images.after.prepare("after"); err != nil {
		return images, err
	}
	return images, images.before.prepare("before")
}

// maxCachedSchemas is how many bytes of schemas' text a decoder remembers. A table of twenty
// columns has about 5 kB.
const maxCachedSchemas = 4 << 20

// schemaCache spares parsing the schema that each event repeats. When it is full, it forgets
// schemas at random, so that a feed which cycles through a few too many still finds most.
type schemaCache struct {
	byText map[string]parsedSchema
	size   int
	parses int
}

type parsedSchema struct {
	images imageSchemas
	err    error
}

func (c *schemaCache) get(text []byte) (imageSchemas, error) {
	if isNull(text) {
		return imageSchemas{}, nil
	}
	parsed, known := c.byText[string(text)]
	if !known {
		parsed.images, parsed.err = parseSchema(text)
		c.parses++
		c.add(string(text), parsed)
	}
	return parsed.images, parsed.err
}

func (c *schemaCache) add(text string, parsed parsedSchema) {
	if c.byText == nil {
		c.byText = map[string]parsedSchema{}
	}
	c.size += len(text)
	for other := range c.byText {
		if c.size <= maxCachedSchemas {
			break
		}
		delete(c.byText, other)
		c.size -= len(other)
	}
	c.byText[text] = parsed
}
