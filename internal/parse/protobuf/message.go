// Package protobuf turns protobuf messages into JSON records, by a descriptor.
package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Message is one type of message.
type Message struct {
	descriptor protoreflect.MessageDescriptor
}

// Open finds a message by its full name in an encoded FileDescriptorSet.
func Open(descriptorSet []byte, name string) (*Message, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptorSet, &set); err != nil {
		return nil, fmt.Errorf("the descriptor cannot be read: %w", err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("the descriptor cannot be read: %w", err)
	}
	found, _ := files.FindDescriptorByName(protoreflect.FullName(name))
	descriptor, ok := found.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, fmt.Errorf("the descriptor has no message %s", name)
	}
	return &Message{descriptor}, nil
}

// Layout says where on the wire the field at a dotted path is and how it is read,
// as in "2.1 (int64)". It reports false if the message has no such field.
func (m *Message) Layout(path string) (layout string, found bool) {
	var numbers []string
	var kind string
	within := m.descriptor
	for name := range strings.SplitSeq(path, ".") {
		if within == nil {
			return "", false
		}
		field := within.Fields().ByName(protoreflect.Name(name))
		if field == nil {
			return "", false
		}
		numbers, kind, within = append(numbers, fmt.Sprint(field.Number())), kindOf(field), field.Message()
		if field.Cardinality() == protoreflect.Repeated || within != nil && hasOwnForm(within) {
			break // the names inside it are data
		}
	}
	return fmt.Sprintf("%s (%s)", strings.Join(numbers, "."), kind), true
}

func kindOf(field protoreflect.FieldDescriptor) string {
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return "repeated " + field.Kind().String()
	case field.Message() != nil:
		return string(field.Message().FullName())
	case field.HasPresence():
		return "optional " + field.Kind().String()
	}
	return field.Kind().String()
}

// Fields returns the names of the message's own fields.
func (m *Message) Fields() (names []string) {
	for i := range m.descriptor.Fields().Len() {
		names = append(names, string(m.descriptor.Fields().Get(i).Name()))
	}
	return names
}
