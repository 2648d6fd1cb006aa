package protobuf

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// maxRecord bounds the JSON of one body, which zero values can make far the larger.
const maxRecord = 64 << 20

// AppendJSON appends the record of an encoded message. The same body always gives
// the same bytes.
func (m *Message) AppendJSON(dst, body []byte) ([]byte, error) {
	decoded := dynamicpb.NewMessage(m.descriptor)
	if err := (proto.UnmarshalOptions{RecursionLimit: jsonscan.MaxNesting}).Unmarshal(body, decoded); err != nil {
		return dst, err
	}
	if err := checkWireTypes(m.descriptor, body); err != nil {
		return dst, err
	}
	var w writer
	w.SetBytes(dst)
	w.object(decoded)
	return w.Bytes(), w.err
}

// writer stands in for protojson, which quotes 64-bit integers and varies its spaces.
type writer struct {
	jx.Encoder
	err error
}

func (w *writer) object(m protoreflect.Message) {
	if w.err == nil && len(w.Bytes()) > maxRecord {
		w.err = fmt.Errorf("as JSON it is over the limit of %d MiB", maxRecord>>20)
	}
	if w.err != nil {
		return
	}
	w.ObjStart()
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !field.HasPresence() || m.Has(field) {
			w.FieldStart(string(field.Name()))
			w.field(field, m.Get(field))
		}
	}
	w.ObjEnd()
}

func (w *writer) field(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch {
	case field.IsMap():
		entries := map[string]protoreflect.Value{}
		for key, entry := range value.Map().Range {
			entries[validText(key.String())] = entry
		}
		w.ObjStart()
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			w.FieldStart(key)
			w.value(field.MapValue(), entries[key])
		}
		w.ObjEnd()
	case field.IsList():
		w.ArrStart()
		for i := range value.List().Len() {
			w.value(field, value.List().Get(i))
		}
		w.ArrEnd()
	default:
		w.value(field, value)
	}
}
