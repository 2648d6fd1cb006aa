package load_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/body"
)

// orders returns a decoder of shop.Order, and what encodes one from protobuf's text format.
func orders(t *testing.T) (*body.Decoder, func(text string) []byte) {
	t.Helper()
	join, err := loadWith(t, order, nil)
	must(t, err)
	decoder, err := body.NewDecoder(&join.Sources[0])
	must(t, err)
	var set descriptorpb.FileDescriptorSet
	must(t, proto.Unmarshal(join.Sources[0].Proto.Descriptor, &set))
	files, err := protodesc.NewFiles(&set)
	must(t, err)
	found, err := files.FindDescriptorByName("shop.Order")
	must(t, err)
	return decoder, func(text string) []byte {
		message := dynamicpb.NewMessage(found.(protoreflect.MessageDescriptor))
		must(t, prototext.Unmarshal([]byte(text), message))
		data, err := proto.Marshal(message)
		must(t, err)
		return data
	}
}

func TestLoadedMessageDecodesToItsRecord(t *testing.T) {
	decoder, encode := orders(t)
	for text, want := range map[string]string{
		"": `{"order_id":0,"balance":0,"state":"NEW","token":"","weight":0,"rates":[],"items":[],"flags":{}}`,
		`order_id: 18446744073709551615 balance: -9007199254740993 state: PAID token: "\xff\x00" weight: 0.1 rates: [1e21, nan, -inf] note: ""
		 placed_at {seconds: 1700000000 nanos: 5000000} items {sku: "é\n"} items {} flags {key: 2 value: true} flags {key: 1}
		 points {value: 9007199254740993} ttl {seconds: 90} extra {type_url: "x/y.Z" value: "a"}`: `{"order_id":18446744073709551615,` +
			`"balance":-9007199254740993,"state":"PAID","token":"/wA=","weight":0.1,"rates":[1e+21,"NaN","-Infinity"],"note":"",` +
			`"placed_at":"2023-11-14T22:13:20.005Z","items":[{"sku":"é\n"},{"sku":""}],"flags":{"1":false,"2":true},` +
			`"points":9007199254740993,"ttl":"90s","extra":{"type_url":"x/y.Z","value":"YQ=="}}`,
		"state: 9 placed_at {nanos: -1}": `{"order_id":0,"balance":0,"state":9,"token":"","weight":0,"rates":[],"placed_at":{"seconds":0,"nanos":-1},"items":[],"flags":{}}`,
	} {
		if got, err := decoder.Decode(encode(text)); err != nil || string(got) != want {
			t.Errorf("got  %s (%v)\nwant %s", got, err, want)
		}
	}
}

func TestBodiesThatCannotBeDecoded(t *testing.T) {
	decoder, encode := orders(t)
	for data, want := range map[string]string{
		"\x08":      "invalid wire-format",
		"\x0a\x01x": "field 1 is not the uint64 that shop.Order.order_id is",
		// A StringValue for an Int64Value, text for a Timestamp's seconds, and text for a map's key.
		"\x5a\x03\x0a\x01x": "field 1 is not the int64 that google.protobuf.Int64Value.value is",
		"\x42\x03\x0a\x01x": "google.protobuf.Timestamp.seconds",
		"\x52\x03\x0a\x01x": "field 1 is not the int32",
		string(encode(strings.Repeat("parent {", 101) + strings.Repeat("}", 101))): "recursion",
	} {
		if _, err := decoder.Decode([]byte(data)); err == nil || !record.IsUndecodable(err.Error()) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", data, err, want)
		}
	}
}
