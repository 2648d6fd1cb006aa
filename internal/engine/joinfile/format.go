package joinfile

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

func (s source) readFormat(v value) *spec.Error {
	bad := oneOf(&s.Format, "json", spec.FormatText, spec.FormatProtobuf)(v)
	if s.Format == "json" {
		s.Format = spec.FormatJSON
	}
	return bad
}

func (s source) readProto(v value) *spec.Error {
	return settings{"file": scalar(&s.Proto.File), "message": scalar(&s.Proto.Message)}.read(v)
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
