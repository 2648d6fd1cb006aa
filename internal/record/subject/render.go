package subject

import (
	"fmt"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// MaxLength is how many bytes a row's subject may have. A server drops a client whose
// subject and reply subject pass 4096, and each stream indexes what it stores.
const MaxLength = 1024

// Render returns the subject of a row. A field that the row lacks counts as null.
func (t *Template) Render(row []byte) (string, error) {
	values, err := t.values(row)
	if err != nil {
		return "", fmt.Errorf("it is not a JSON object: %w", err)
	}
	for i := range values {
		values[i] = t.textOf(values[i])
	}
	return t.fill(values)
}

// RenderTexts returns the subject in which each field has the text that the function gives for its name.
func (t *Template) RenderTexts(textOf func(field string) string) (string, error) {
	texts := make([][]byte, len(t.fields))
	for i, field := range t.fields {
		texts[i] = []byte(textOf(field))
	}
	return t.fill(texts)
}

// fill returns the subject, given the text of each field.
func (t *Template) fill(texts [][]byte) (string, error) {
	subject := make([]byte, 0, 128)
	for i, token := range t.tokens {
		if i > 0 {
			subject = append(subject, '.')
		}
		subject = append(subject, token.texts[0]...)
		for j, field := range token.fields {
			subject = append(t.appendText(subject, texts[field]), token.texts[j+1]...)
		}
	}
	if len(subject) > MaxLength {
		return "", fmt.Errorf("its subject would have more than %d bytes", MaxLength)
	}
	return string(subject), nil
}

// values returns the JSON of each of the template's fields.
func (t *Template) values(row []byte) ([][]byte, error) {
	if len(t.fields) == 0 {
		return nil, nil
	}
	values := make([][]byte, len(t.fields))
	return values, jx.DecodeBytes(row).ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		for i, field := range t.fields {
			if field == string(name) {
				values[i], err = d.Raw()
				return err
			}
		}
		return d.Skip()
	})
}

// textOf returns the text of a JSON value, which is empty for none and for null.
func (t *Template) textOf(value []byte) []byte {
	switch {
	case len(value) == 0 || string(value) == "null":
		return nil
	case value[0] == '"':
		return jsonscan.AppendText(nil, value)
	case t.bucket != "" && jx.DecodeBytes(value).Next() == jx.Number: // 1.0 and 1 are one key, as in a lookup
		if plain, ok := jsonscan.AppendDecimal(nil, value); ok {
			return plain
		}
	}
	return value
}

func (t *Template) appendText(dst, text []byte) []byte {
	switch text = text[:min(len(text), MaxLength)]; {
	case len(text) == 0:
		return append(dst, names.NoValue...)
	case t.bucket != "":
		return names.AppendInKey(dst, text)
	}
	return names.AppendInSubject(dst, text)
}
