package joinfile

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func format(to *spec.Format) setter {
	const json = "json" // which is stored as no format
	return oneOf(to, json, spec.FormatText, spec.FormatProtobuf, spec.FormatDebezium).byDefault(json).then(func(value) *spec.Error {
		if *to == json {
			*to = spec.FormatJSON
		}
		return nil
	})
}

func framing(to *spec.Framing) setter {
	const none = "none" // which is stored as no framing
	return oneOf(to, none, spec.FramingConfluent, spec.FramingLength).byDefault(none).then(func(value) *spec.Error {
		if *to == none {
			*to = spec.FramingNone
		}
		return nil
	})
}

func proto(to *spec.Proto) setter {
	return mapping(settings{
		"file":    {scalar(&to.File), "A .proto file or a descriptor set, relative to the join file."},
		"message": {scalar(&to.Message), "The message's full name, such as shop.Order."},
		"framing": {framing(&to.Framing), "What stands before each message: a schema registry's prefix, or the message's length."},
	}, "file", "message")
}

func checkFormat(source *spec.Source, path string, set *layout) *spec.Error {
	switch protobuf := source.Format == spec.FormatProtobuf; {
	case !spec.HasJSONBodies(source) && source.From.Subject == "":
		return spec.Mistake(path+".format", fmt.Sprintf(
			`format: %s needs from, because the router decodes it: give every source one, such as "from: {subject: %s, create: true}"`, source.Format, source.Name))
	case source.Format == spec.FormatDebezium && set.has(path+".bucket"):
		return spec.Mistake(path+".format", "format: debezium reads a subject of events, and a bucket holds values: replace bucket with from, or remove format")
	case !slices.Contains([]spec.Framing{spec.FramingNone, spec.FramingConfluent, spec.FramingLength}, source.Proto.Framing): // set in Go
		return spec.Mistake(path+".proto.framing", fmt.Sprintf("framing is %q: use confluent or length, or leave it empty", spec.Shorten(string(source.Proto.Framing))))
	case !protobuf && set.has(path+".proto"):
		return spec.Mistake(path+".proto", `proto applies only to protobuf: add "format: protobuf", or remove it`)
	case protobuf && (source.Proto.File == "" || source.Proto.Message == ""):
		return spec.Mistake(path+".format", `format: protobuf needs a file and a message, such as "proto: {file: shop.proto, message: shop.Order}"`)
	}
	return nil
}
