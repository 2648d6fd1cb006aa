package operator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Header is the first frame of an operator's snapshot, which is JSON.
type Header interface {
	// Format returns the version that wrote the snapshot.
	Format() version.Number
	// Valid reports whether the header is one of this operator's.
	Valid() bool
}

// ReadHeader reads a snapshot's first frame. It refuses a setting that it does not know: going on
// without that setting would give wrong rows, silently.
func ReadHeader[H Header](in *frames.Reader) (header H, _ error) {
	body, err := in.Next()
	if err != nil {
		return header, err
	}
	err = json.Unmarshal(body, &header)
	switch {
	case header.Format() > version.Newest:
		return header, fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewerSnapshot, header.Format(), version.Newest)
	case err != nil || !header.Valid():
		return header, errors.New("the snapshot has no valid header")
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(H)); err != nil {
		return header, fmt.Errorf("%w (%w)", ErrNewerSnapshot, err)
	}
	return header, nil
}
