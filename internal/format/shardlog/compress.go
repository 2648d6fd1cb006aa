package shardlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/version"
)

// From version 3 on, records may be stored as one block of S2: a bundle's items after compressedSign,
// and the body of a feeder's pack that has a [CompressionHeader].

// CompressionHeader is on a pack that [CompressPack] has compressed. Only a shard's log may have such a pack.
const CompressionHeader = "Join-Compression"

const compressedSign = "\x82\x00"

// Only data of these sizes is compressed. A reader refuses a block that would expand to more.
const minCompressed, maxCompressed = 512, 1 << 20

var errDamaged = errors.New("the message's compressed records are damaged")

// buffers holds scratch space for blocks and their contents, so that an idle shard keeps none.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// appendCompressed appends a prefix and the block of some data, if that saves an eighth of the data.
func appendCompressed(dst []byte, prefix string, data []byte) (_ []byte, worthwhile bool) {
	if len(data) < minCompressed || len(data) > maxCompressed {
		return dst, false
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if *buffer = s2.Encode((*buffer)[:cap(*buffer)], data); len(*buffer) > len(data)-len(data)/8 {
		return dst, false
	}
	return append(append(dst, prefix...), *buffer...), true
}

// appendItems appends a bundle's items, compressed if that is worthwhile.
func appendItems(dst []byte, bundle version.Number, items []byte) []byte {
	if mayBeCompressed(bundle) {
		if dst, worthwhile := appendCompressed(dst, compressedSign, items); worthwhile {
			return dst
		}
	}
	return append(dst, items...)
}

// CompressPack compresses a message in place, if it is a pack and that is worthwhile. It returns the new body.
func CompressPack(header map[string][]string, data []byte) []byte {
	if !saysPacked(ContentType, header[ContentType]) || isCompressedPack(header) {
		return data
	}
	block, worthwhile := appendCompressed(data[:0], "", data)
	if !worthwhile {
		return data
	}
	header[CompressionHeader] = []string{"s2"}
	return block
}

func isCompressedPack(header map[string][]string) bool {
	return saysCompressed(CompressionHeader, header[CompressionHeader])
}

func saysCompressed(name string, values []string) bool {
	return name == CompressionHeader && len(values) == 1 && values[0] == "s2"
}

// expand returns the contents of a block, which it puts in buffer.
func expand(buffer *[]byte, block []byte) ([]byte, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return nil, errDamaged
	} else if size > maxCompressed {
		return nil, fmt.Errorf("%w: they would have %d bytes, and the limit is %d", errDamaged, size, maxCompressed)
	}
	*buffer = slices.Grow((*buffer)[:0], size)
	data, err := s2.Decode((*buffer)[:size], block)
	if err != nil {
		return nil, errDamaged
	}
	return data, nil
}

// openBundle returns a bundle's label and its encoded items. If they are compressed, it expands them into buffer.
func openBundle(buffer *[]byte, bundle []byte) (label Label, items []byte, err error) {
	label, items, err = ReadLabel(bundle)
	if block, compressed := bytes.CutPrefix(items, []byte(compressedSign)); compressed && mayBeCompressed(label.Version) {
		items, err = expand(buffer, block)
	}
	return label, items, err
}

// ExpandedSize returns about how many bytes an entry of a shard's log would have without compression.
func ExpandedSize(e *Entry) int {
	block, compressed := e.Data, isCompressedPack(e.Header)
	if _, own := names.ReadLog(e.Subject); own {
		_, items, _ := bytes.Cut(e.Data, []byte("\n"))
		block, compressed = bytes.CutPrefix(items, []byte(compressedSign))
	}
	if !compressed {
		return len(e.Data)
	}
	size, _ := s2.DecodedLen(block) // zero if it is damaged
	return max(len(e.Data), min(size, maxCompressed))
}
