package forwarding

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
)

// FingerprintsHeader is on the messages of a join with from and output.subject. It has
// each row's [Fingerprint] as a note. A pack keeps it in the target.
const FingerprintsHeader = "Join-Fingerprints"

// FingerprintSize is the length of a fingerprint's text.
const FingerprintSize = 22

// Fingerprint is a hash of the places of a row's records in the user's streams. A row
// that is made again has the same fingerprint, whatever its number, and no other row of the join
// has that fingerprint. It is zero if the place of a record is unknown, as for a retried dead letter.
type Fingerprint [16]byte

// FingerprintOf returns the fingerprint of the encoded places of some records.
func FingerprintOf(data []byte) Fingerprint {
	sum := sha256.Sum256(data)
	return Fingerprint(sum[:])
}

// Known reports whether f is not zero.
func (f Fingerprint) Known() bool { return f != Fingerprint{} }

// Compare orders fingerprints.
func (f Fingerprint) Compare(g Fingerprint) int { return bytes.Compare(f[:], g[:]) }

// AppendFingerprints appends the value of a [FingerprintsHeader].
func AppendFingerprints(dst []byte, prints ...Fingerprint) []byte {
	return appendNotes(dst, prints, Fingerprint.AppendNote)
}

// AppendNote appends the fingerprint's text.
func (f Fingerprint) AppendNote(dst []byte) []byte {
	return base64.RawURLEncoding.AppendEncode(dst, f[:])
}

// ReadFingerprints is the reverse of [AppendFingerprints]. It returns nil for any other text.
func ReadFingerprints(text string) []Fingerprint {
	return parseNotes(text, func(note string) (f Fingerprint, ok bool) {
		if len(note) != FingerprintSize {
			return f, false
		}
		_, err := base64.RawURLEncoding.Decode(f[:], []byte(note))
		return f, err == nil
	})
}

// MessageID returns the Nats-Msg-Id of a message whose rows have these fingerprints:
// JOIN.BEGAN.FINGERPRINT, where a pack has a hash of its rows' fingerprints. [Progress.Began]
// keeps the rows of a join that is created again apart from those of the deleted one.
func MessageID(join string, began int64, prints []Fingerprint) string {
	whole := prints[0]
	if len(prints) > 1 {
		whole = FingerprintOf(AppendFingerprints(nil, prints...))
	}
	text := append(append(make([]byte, 0, 128), join...), '.')
	return string(whole.AppendNote(append(strconv.AppendInt(text, began, 36), '.')))
}

// SentFingerprints returns the fingerprints of the rows of a message in the target, given its
// [FingerprintsHeader] and its Nats-Msg-Id.
func SentFingerprints(header, messageID string) []Fingerprint {
	if header == "" {
		header = messageID[strings.LastIndexByte(messageID, '.')+1:]
	}
	return ReadFingerprints(header)
}
