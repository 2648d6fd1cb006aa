package body

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestFraming(t *testing.T) {
	file := protodesc.ToFileDescriptorProto(sourcecontextpb.File_google_protobuf_source_context_proto)
	descriptor, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}})
	if err != nil {
		t.Fatal(err)
	}
	const message, decoded, registry = "\x0a\x02hi", `{"file_name":"hi"}`, "\x00\x00\x00\x01\x07"
	for _, c := range []struct {
		framing    spec.Framing
		body, want string
	}{
		{spec.FramingNone, message, decoded},
		{spec.FramingConfluent, registry + "\x00" + message, decoded},
		{spec.FramingConfluent, registry + "\x04\x02\x00" + message, decoded},
		{spec.FramingConfluent, registry + "\x00", `{"file_name":""}`},
		{spec.FramingLength, "\x04" + message, decoded},
		{spec.FramingLength, "\x00\x00\x00\x04" + message, decoded},
		{spec.FramingLength, "\x00\x00\x00\x00\x04" + message, decoded},

		{spec.FramingNone, registry + "\x00" + message, "set proto.framing to confluent"},
		{spec.FramingNone, "\x04" + message, "set proto.framing to length"},
		{spec.FramingNone, "\xff\xff", "correct its producer"},
		{spec.FramingConfluent, message, "set proto.framing to none"},
		{spec.FramingConfluent, registry + "\x7e\x02", "no list of message indexes"},
		{spec.FramingConfluent, registry + "\x01" + message, "no list of message indexes"},
		{spec.FramingConfluent, registry + "\x00\xff", "correct its producer"},
		{spec.FramingLength, registry + "\x00" + message, "set proto.framing to confluent"},
		{spec.FramingLength, "\x04" + message + "\x04" + message, "the length 4, and 9 bytes follow"},
		{spec.FramingLength, "", "does not start with a length"},
	} {
		source := spec.Source{Format: spec.FormatProtobuf, Proto: spec.Proto{Message: "google.protobuf.SourceContext", Descriptor: descriptor, Framing: c.framing}}
		d, err := NewDecoder(&source)
		if err != nil {
			t.Fatal(err)
		}
		got, err := d.Decode([]byte(c.body))
		if err == nil && string(got) != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || !record.IsUndecodable(err.Error())) {
			t.Errorf("%q with framing %q gives %s and error %v, want %s", c.body, c.framing, got, err, c.want)
		}
	}
}
