package protobuf

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// value writes one value of a field: the field itself, an element or an entry.
func (w *writer) value(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch v := value.Interface().(type) {
	case bool:
		w.Bool(v)
	case int32, int64:
		w.Int64(value.Int())
	case uint32, uint64:
		w.UInt64(value.Uint())
	case float32:
		if !w.notFinite(float64(v)) {
			w.Float32(v)
		}
	case float64:
		if !w.notFinite(v) {
			w.Float64(v)
		}
	case string:
		w.Str(validText(v))
	case []byte:
		w.Base64(append([]byte{}, v...)) // nil would be null
	case protoreflect.EnumNumber:
		if named := field.Enum().Values().ByNumber(v); named != nil {
			w.Str(string(named.Name()))
		} else {
			w.Int32(int32(v))
		}
	case protoreflect.Message:
		w.message(v)
	}
}

// notFinite writes a float that JSON has no number for, and reports whether it was one.
func (w *writer) notFinite(f float64) bool {
	switch {
	case math.IsNaN(f):
		w.Str("NaN")
	case math.IsInf(f, 1):
		w.Str("Infinity")
	case math.IsInf(f, -1):
		w.Str("-Infinity")
	default:
		return false
	}
	return true
}

// message writes a well-known type in its usual form, if its value has one.
func (w *writer) message(m protoreflect.Message) {
	switch descriptor := m.Descriptor(); {
	case !hasOwnForm(descriptor):
	case descriptor.Fields().Len() == 1 && descriptor.Fields().Get(0).Name() == "value": // a wrapper
		field := descriptor.Fields().Get(0)
		w.value(field, m.Get(field))
		return
	default:
		var compact bytes.Buffer
		if text, err := protojson.Marshal(m.Interface()); err == nil && json.Compact(&compact, text) == nil {
			w.Raw(compact.Bytes())
			return
		}
	}
	w.object(m)
}

// hasOwnForm reports whether a type's JSON is something else than its fields.
func hasOwnForm(message protoreflect.MessageDescriptor) bool {
	if message.FullName().Parent() != "google.protobuf" {
		return false
	}
	switch message.Name() {
	case "Timestamp", "Duration", "FieldMask", "Struct", "Value", "ListValue",
		"BoolValue", "Int32Value", "Int64Value", "UInt32Value", "UInt64Value", "FloatValue", "DoubleValue", "StringValue", "BytesValue":
		return true
	}
	return false
}

// validText is for proto2, whose strings may hold any bytes.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
