package forwarding

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
)

// RevisionsHeader is on the messages of a join with output.subject whose rows take the place of earlier
// rows: a view, or a window with updates. It has each row's [Revision] as a note.
// A message keeps it in the target.
const RevisionsHeader = "Join-Revisions"

// RevisionSize is the length of a revision's text.
const RevisionSize = 32

// Revision is one of the rows, or removals, that follow each other for a view's key, or for a key and a window.
//
// Such rows have no [Fingerprint], because a restored join need not make the same ones again: it may give
// one row for two changes that first gave two. So what counts is whether the target has a later revision.
type Revision struct {
	// Of is a hash of what the row is a revision of.
	Of uint64
	// AsOf is the time of the input that the row shows, in Unix nanoseconds. It never decreases from one
	// revision to the next.
	AsOf int64
	// Sum is a hash of the row's text, which for a removal is empty.
	Sum uint64
}

// NewRevision returns the revision of whatever has the given identity.
func NewRevision(identity []byte, asOf int64, row []byte) Revision {
	of, sum := sha256.Sum256(identity), sha256.Sum256(row)
	return Revision{binary.BigEndian.Uint64(of[:]), asOf, binary.BigEndian.Uint64(sum[:])}
}

// Outdates reports whether a target that has r as its last revision has no use for another. Of two different
// rows of one time neither outdates the other, so the one that is sent last stands.
func (r Revision) Outdates(other Revision) bool { return r.AsOf > other.AsOf || r.Sum == other.Sum }

// AppendRevisions appends the value of a [RevisionsHeader].
func AppendRevisions(dst []byte, revisions ...Revision) []byte {
	return appendNotes(dst, revisions, Revision.AppendNote)
}

// AppendNote appends the revision's text.
func (r Revision) AppendNote(dst []byte) []byte {
	var raw [24]byte
	binary.BigEndian.PutUint64(raw[:], r.Of)
	binary.BigEndian.PutUint64(raw[8:], uint64(r.AsOf))
	binary.BigEndian.PutUint64(raw[16:], r.Sum)
	return base64.RawURLEncoding.AppendEncode(dst, raw[:])
}

// ReadRevisions is the reverse of [AppendRevisions]. It returns nil for any other text.
func ReadRevisions(text string) []Revision {
	return parseNotes(text, func(note string) (Revision, bool) {
		if len(note) != RevisionSize {
			return Revision{}, false
		}
		var raw [24]byte
		_, err := base64.RawURLEncoding.Decode(raw[:], []byte(note))
		return Revision{binary.BigEndian.Uint64(raw[:]), int64(binary.BigEndian.Uint64(raw[8:])), binary.BigEndian.Uint64(raw[16:])}, err == nil
	})
}
