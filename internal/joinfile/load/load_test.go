package load_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const order = "key: order_id, format: protobuf, proto: {file: protos/shop/order.proto, message: shop.Order}"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loadWith loads a join whose source a has the given settings, beside testdata and other files.
func loadWith(t *testing.T, settings string, files map[string]string) (*spec.Spec, error) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	path := filepath.Join(dir, "j.yaml")
	must(t, os.WriteFile(path, []byte("name: j\nsources:\n  a: {from: a, "+settings+"}\n  b: {from: b, key: id}\n"), 0o600))
	return load.JoinFile(path, load.Required)
}

// orderSet returns the descriptor set of shop.Order, without the files that start with a prefix.
func orderSet(t *testing.T, without string) string {
	t.Helper()
	join, err := loadWith(t, order, nil)
	must(t, err)
	var set descriptorpb.FileDescriptorSet
	must(t, proto.Unmarshal(join.Sources[0].Proto.Descriptor, &set))
	set.File = slices.DeleteFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return strings.HasPrefix(f.GetName(), without) })
	data, err := proto.Marshal(&set)
	must(t, err)
	return string(data)
}

func TestDescriptorSetReadsAsItsSourceDoes(t *testing.T) {
	source, err := loadWith(t, order, nil)
	must(t, err)
	set, err := loadWith(t, "key: order_id, format: protobuf, proto: {file: shop.pb, message: shop.Order}", map[string]string{"shop.pb": orderSet(t, "google/")})
	must(t, err)
	if !slices.Equal(set.Sources[0].Proto.Descriptor, source.Sources[0].Proto.Descriptor) {
		t.Error("the descriptors differ")
	}
}

func TestMistakesNameTheWayOut(t *testing.T) {
	files := map[string]string{
		"bad.proto": "syntax = \"proto3\";\nmessage {", "lone.proto": `syntax = "proto3"; import "gone.proto";`, "part.pb": orderSet(t, "shop/item"),
	}
	file := func(name string) string { return strings.Replace(order, "protos/shop/order.proto", name, 1) }
	for settings, want := range map[string]string{
		"key: id, format: avro":                          "use one of json, text, protobuf",
		"key: id, format: protobuf":                      "needs a file and a message",
		"key: id, proto: {file: a, message: b}":          `add "format: protobuf"`,
		file("gone.proto"):                               "relative to the join file",
		file("bad.proto"):                                "bad.proto:2:9",
		file("lone.proto"):                               "the import gone.proto is not under",
		file("part.pb"):                                  "--include_imports",
		strings.Replace(order, "shop.Order", "Order", 1): "such as shop.Order, shop.Item",
		strings.Replace(order, "order_id", "orderId", 1): `no field "orderId" for the key or time: fields have their .proto names, which are order_id,`,
	} {
		_, err := loadWith(t, settings, files)
		if bad, ok := errors.AsType[*spec.Error](err); !ok || bad.Line != 3 || !strings.Contains(bad.Problem, want) {
			t.Errorf("%s: got %v, want %q on line 3", settings, err, want)
		}
	}
}

func TestFormatAndTheKeysLayoutAreFixed(t *testing.T) {
	version := func(fields string) *spec.Spec {
		join, err := loadWith(t, "key: id, format: protobuf, proto: {file: m.proto, message: M}", map[string]string{"m.proto": `syntax = "proto3"; message M {` + fields + "}"})
		must(t, err)
		return join
	}
	created := version("int64 id = 1; string a = 2;")
	must(t, version("int64 id = 1; bytes b = 2; bool c = 3;").CheckChange(created))
	text, err := loadWith(t, "key: id, format: text", nil)
	must(t, err)
	for want, changed := range map[string]*spec.Spec{
		"proto field id: 1 (int64), but this file says 2 (int64)":  version("int64 id = 2;"),
		"proto field id: 1 (int64), but this file says 1 (sint64)": version("sint64 id = 1;"),
		"sources.a.format: protobuf, but this file says text":      text,
	} {
		if err := changed.CheckChange(created); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
