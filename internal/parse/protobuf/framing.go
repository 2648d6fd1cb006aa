package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// CutRegistryPrefix returns the message after what Confluent's serializers write before it: a
// zero, four bytes of the schema's id, and the message's place in its file as a list of varints.
//
// The place is not checked, since the reader's copy of the file may list its messages in another order.
func CutRegistryPrefix(body []byte) ([]byte, error) {
	const idEnd = 5
	if len(body) <= idEnd || body[0] != 0 {
		return nil, errors.New("it does not start with a zero byte and a schema's id")
	}
	count, width := binary.Varint(body[idEnd:])
	rest := body[idEnd+max(width, 0):]
	for ; width > 0 && count > 0; count-- {
		_, width = binary.Varint(rest)
		rest = rest[max(width, 0):]
	}
	if width <= 0 || count < 0 {
		return nil, errors.New("no list of message indexes follows its schema's id")
	}
	return rest, nil
}

// CutLength returns the message after its length. That is a varint, or four bytes in big-endian
// order, which gRPC writes after a zero. No body fits two of these forms.
func CutLength(body []byte) ([]byte, error) {
	length, width := binary.Uvarint(body)
	if width > 0 && length == uint64(len(body)-width) {
		return body[width:], nil
	}
	for _, end := range [...]int{4, 5} {
		if len(body) >= end && (end == 4 || body[0] == 0) && int(binary.BigEndian.Uint32(body[end-4:])) == len(body)-end {
			return body[end:], nil
		}
	}
	if width <= 0 {
		return nil, errors.New("it does not start with a length")
	}
	return nil, fmt.Errorf("it starts with the length %d, and %d bytes follow", length, len(body)-width)
}
