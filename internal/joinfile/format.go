package joinfile

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func format(to *spec.Format) setter {
	const json = "json" // which is stored as no format
	return oneOf(to, json, spec.FormatText, spec.FormatProtobuf).byDefault(json).then(func(value) *spec.Error {
		if *to == json {
			*to = spec.FormatJSON
		}
		return nil
	})
}

func proto(to *spec.Proto) setter {
	return mapping(settings{
		"file":    {scalar(&to.File), "A .proto file or a descriptor set, relative to the join file."},
		"message": {scalar(&to.Message), "The message's full name, such as shop.Order."},
	}, "file", "message")
}

func checkFormat(source *spec.Source, path string, set *layout) *spec.Error {
	switch protobuf := source.Format == spec.FormatProtobuf; {
	case source.Format != spec.FormatJSON && source.From.Subject == "":
		return spec.Mistake(path+".format", fmt.Sprintf(
			`format: %s needs from, because the router decodes it: give every source one, such as "from: {subject: %s, create: true}"`, source.Format, source.Name))
	case !protobuf && set.has(path+".proto"):
		return spec.Mistake(path+".proto", `proto applies only to protobuf: add "format: protobuf", or remove it`)
	case protobuf && (source.Proto.File == "" || source.Proto.Message == ""):
		return spec.Mistake(path+".format", `format: protobuf needs a file and a message, such as "proto: {file: shop.proto, message: shop.Order}"`)
	}
	return nil
}
