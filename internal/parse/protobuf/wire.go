package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// checkWireTypes refuses a message that has another type under a known number, at any
// depth. The library passes over such a field, which would then be taken for a zero value.
// The body must have been unmarshalled, which limits its depth.
func checkWireTypes(message protoreflect.MessageDescriptor, body []byte) error {
	fields := message.Fields()
	for len(body) > 0 {
		number, sent, size := protowire.ConsumeField(body)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(body)
		value := body[tagSize:size]
		body = body[size:]

		field := fields.ByNumber(number)
		switch {
		case field == nil:
		case sent != wireType(field.Kind()):
			if packed := sent == protowire.BytesType && field.IsList() && field.Message() == nil; !packed {
				return fmt.Errorf("field %d is not the %s that %s is", number, field.Kind(), field.FullName())
			}
		case field.Message() != nil:
			if sent == protowire.StartGroupType {
				value, _ = protowire.ConsumeGroup(number, value)
			} else {
				value, _ = protowire.ConsumeBytes(value)
			}
			if err := checkWireTypes(field.Message(), value); err != nil {
				return err
			}
		}
	}
	return nil
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}
