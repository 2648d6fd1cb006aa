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
	framing spec.Framing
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
		return &Decoder{message: message, name: source.Proto.Message, framing: source.Proto.Framing}, nil
	}
	return nil, nil
}

// Decode returns the record of a body, which is valid until the next call. An
// error's text is the detail of the body's dead letter.
func (d *Decoder) Decode(body []byte) (_ []byte, err error) {
	switch {
	case d.message != nil:
		if err = d.decodeFramed(body, d.framing); err != nil {
			// The library varies its spaces from build to build.
			cause := strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "proto: ")
			return nil, fmt.Errorf("%s as %s: %s: %s", record.Undecodable, d.name, cause, d.remedy(body))
		}
	case utf8.Valid(body):
		d.record = append(jsonscan.AppendString(append(d.record[:0], `{"body":`...), string(body)), '}')
	default:
		d.record = append(base64.StdEncoding.AppendEncode(append(d.record[:0], `{"raw":"`...), body), `"}`...)
	}
	return d.record, nil
}

func (d *Decoder) decodeFramed(body []byte, framing spec.Framing) error {
	message, err := unframe(body, framing)
	if err == nil {
		d.record, err = d.message.AppendJSON(d.record[:0], message)
	}
	return err
}

func unframe(body []byte, framing spec.Framing) ([]byte, error) {
	switch framing {
	case spec.FramingConfluent:
		return protobuf.CutRegistryPrefix(body)
	case spec.FramingLength:
		return protobuf.CutLength(body)
	}
	return body, nil
}

// remedy says what to do about a body that cannot be decoded.
func (d *Decoder) remedy(body []byte) string {
	looksFramed := func(framing spec.Framing) bool {
		_, err := unframe(body, framing)
		return err == nil
	}
	const usual, then = "correct its producer, or correct proto and run worker retry", ", so set proto.framing to %s and run worker retry"
	switch {
	case d.framing != spec.FramingLength && looksFramed(spec.FramingLength):
		return fmt.Sprintf("it seems to start with its length"+then, spec.FramingLength)
	case d.framing != spec.FramingNone && looksFramed(d.framing):
		return usual
	case looksFramed(spec.FramingConfluent):
		return fmt.Sprintf("it seems to start with a schema registry's prefix"+then, spec.FramingConfluent)
	case d.framing != spec.FramingNone && len(body) > 0 && d.decodeFramed(body, spec.FramingNone) == nil:
		return fmt.Sprintf("it seems to have no prefix"+then, "none")
	}
	return usual
}
