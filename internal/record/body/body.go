// Package body turns the bodies of sources that are not JSON into records.
package body

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/parse/protobuf"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Decoder reads the bodies of one source. It is not safe for concurrent use.
type Decoder struct {
	message *protobuf.Message // nil for text
	name    string
	record  []byte
}

// NewDecoder returns nil for a source whose bodies are JSON already.
func NewDecoder(source *spec.Source) (*Decoder, error) {
	switch source.Format {
	case spec.FormatText:
		return &Decoder{}, nil
	case spec.FormatProtobuf:
		message, err := protobuf.Open(source.Proto.Descriptor, source.Proto.Message)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", source.Name, err)
		}
		return &Decoder{message: message, name: source.Proto.Message}, nil
	}
	return nil, nil
}

// Decode returns the record of a body, which is valid until the next call. An
// error's text is the detail of the body's dead letter.
func (d *Decoder) Decode(body []byte) (_ []byte, err error) {
	switch {
	case d.message != nil:
		if d.record, err = d.message.AppendJSON(d.record[:0], body); err != nil {
			// The library varies its spaces from build to build.
			cause := strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "proto: ")
			return nil, fmt.Errorf("%s as %s: %s: correct its producer, or correct proto and run worker retry", record.Undecodable, d.name, cause)
		}
	case utf8.Valid(body):
		d.record = append(jsonscan.AppendString(append(d.record[:0], `{"body":`...), string(body)), '}')
	default:
		d.record = append(base64.StdEncoding.AppendEncode(append(d.record[:0], `{"raw":"`...), body), `"}`...)
	}
	return d.record, nil
}
