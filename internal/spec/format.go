package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/parse/protobuf"
)

// Format says what the bodies of a source's messages are.
type Format string

// The values of the format setting.
const (
	FormatJSON     Format = "" // written json in a join file
	FormatText     Format = "text"
	FormatProtobuf Format = "protobuf"
	FormatDebezium Format = "debezium"
)

// HasJSONBodies reports whether a source's messages are JSON, which may hold many records.
func HasJSONBodies(source *Source) bool {
	return source.Format == FormatJSON || source.Format == FormatDebezium
}

// Framing says what stands before each protobuf message in its body.
type Framing string

// The values of the proto.framing setting.
const (
	FramingNone      Framing = "" // written none in a join file
	FramingConfluent Framing = "confluent"
	FramingLength    Framing = "length"
)

// Proto names the type of a source's protobuf messages.
type Proto struct {
	// File is as written: relative to the join file, unless it is absolute.
	File    string `json:"file"`
	Message string `json:"message"`
	// Descriptor is an encoded FileDescriptorSet with the message and all that it
	// imports. Where it is empty, the one that is stored with the join is used.
	Descriptor []byte  `json:"descriptor,omitempty"`
	Framing    Framing `json:"framing,omitempty"`
}

// PlacingFields returns the fields of a source's bodies that hold its key and time.
func PlacingFields(source *Source) []string {
	return slices.DeleteFunc(append(slices.Clone(source.Key), source.Time), func(name string) bool {
		return name == "" || strings.HasPrefix(name, "$") || Computes(source, name) || EachMakes(source.Each, name)
	})
}

// WithDescriptors returns the settings with the descriptors that they lack taken
// from the stored ones, which may be nil. It fails with an [*Error] if those lack one too.
func WithDescriptors(s, stored *Spec) (*Spec, error) {
	for i, source := range Inputs(s) {
		if source.Format != FormatProtobuf || len(source.Proto.Descriptor) > 0 {
			continue
		}
		if stored == nil || Input(stored, i).Proto.Message != source.Proto.Message {
			return nil, &Error{Problem: fmt.Sprintf(
				"join %q has no stored descriptor of %s, and %s has not been read: put it beside the join file and, in Go, use join.Load",
				s.Name, source.Proto.Message, source.Proto.File)}
		}
		proto := source.Proto
		proto.Descriptor = Input(stored, i).Proto.Descriptor
		s = withProto(s, i, proto)
	}
	return s, nil
}

// WithProtosOf returns the stored settings with the message types and framings of later ones.
// If none differs, it returns stored itself.
func WithProtosOf(stored, later *Spec) *Spec {
	for i, source := range Inputs(later) {
		if was := Input(stored, i).Proto; !sameType(was, source.Proto) || was.Framing != source.Proto.Framing {
			stored = withProto(stored, i, source.Proto)
		}
	}
	return stored
}

func withProto(s *Spec, input int, proto Proto) *Spec {
	changed := *s
	changed.Sources, changed.Tables = slices.Clone(s.Sources), slices.Clone(s.Tables)
	Input(&changed, input).Proto = proto
	return &changed
}

func sameType(a, b Proto) bool {
	return a.Message == b.Message && bytes.Equal(a.Descriptor, b.Descriptor)
}

// fixedFormat returns what may not change in how a source is decoded: its format
// and, so that every router gives a body the same key and time, those fields' layout.
func fixedFormat(path string, was, now *Source) []setting {
	fixed := []setting{{path + ".format", string(cmp.Or(was.Format, "json")), string(cmp.Or(now.Format, "json"))}}
	if sameType(was.Proto, now.Proto) {
		return fixed
	}
	before, errBefore := protobuf.Open(was.Proto.Descriptor, was.Proto.Message)
	after, errAfter := protobuf.Open(now.Proto.Descriptor, now.Proto.Message)
	if errBefore != nil || errAfter != nil {
		return fixed // one has no descriptor to compare
	}
	for _, field := range PlacingFields(now) {
		s := setting{name: path + ".proto field " + field}
		s.was, _ = before.Layout(field)
		s.now, _ = after.Layout(field)
		fixed = append(fixed, s)
	}
	return fixed
}
