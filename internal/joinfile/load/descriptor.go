package load

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/jetjoin/jetjoin/internal/parse/protobuf"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// describeSource sets a source's descriptor, and checks it against the key and time.
func describeSource(source *spec.Source, dir string) error {
	p := &source.Proto
	files, err := compile(dir, p.File)
	if err != nil {
		return err
	}
	home, err := homeOf(p, withImports(nil, files...))
	if err != nil {
		return err
	}
	var set descriptorpb.FileDescriptorSet
	for _, file := range withImports(nil, home) {
		described := protodesc.ToFileDescriptorProto(file)
		described.SourceCodeInfo = nil
		set.File = append(set.File, described)
	}
	if p.Descriptor, err = (proto.MarshalOptions{Deterministic: true}).Marshal(&set); err != nil {
		return err
	}
	message, err := protobuf.Open(p.Descriptor, p.Message)
	if err != nil {
		return err
	}
	for _, field := range spec.PlacingFields(source) {
		if _, found := message.Layout(field); !found {
			return fmt.Errorf("%s has no field %q for the key or time: fields have their .proto names, which are %s",
				p.Message, field, strings.Join(message.Fields(), ", "))
		}
	}
	return nil
}

// withImports adds files and their imports to list. Each file is listed once, after all the files
// that it imports.
func withImports(list []protoreflect.FileDescriptor, files ...protoreflect.FileDescriptor) []protoreflect.FileDescriptor {
	for _, file := range files {
		if slices.ContainsFunc(list, func(listed protoreflect.FileDescriptor) bool { return listed.Path() == file.Path() }) {
			continue
		}
		for i := range file.Imports().Len() {
			list = withImports(list, file.Imports().Get(i).FileDescriptor)
		}
		list = append(list, file)
	}
	return list
}

// homeOf returns the file that declares a message.
func homeOf(p *spec.Proto, files []protoreflect.FileDescriptor) (protoreflect.FileDescriptor, error) {
	const mostChoices = 20
	var choices []string
	for _, file := range slices.Backward(files) {
		names := messageNames(file.Messages())
		if slices.Contains(names, p.Message) {
			return file, nil
		}
		if file.Package() != "google.protobuf" {
			choices = append(choices, names...)
		}
	}
	if len(choices) == 0 {
		return nil, fmt.Errorf("%s declares no message: name the file that declares %s", p.File, p.Message)
	}
	return nil, fmt.Errorf("%s has no message %q: use a full name, with the package, such as %s",
		p.File, spec.Shorten(p.Message), strings.Join(choices[:min(len(choices), mostChoices)], ", "))
}

func messageNames(messages protoreflect.MessageDescriptors) (names []string) {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			names = append(append(names, string(message.FullName())), messageNames(message.Messages())...)
		}
	}
	return names
}
