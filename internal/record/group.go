package record

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A record's group is the value of its table's many fields. If such a table is divided, a record is kept by its
// group's shard. A change may move the record to another group, and a delete may not name the group. So every other
// shard gets a bare key: a change that only says that this shard no longer has the key.

// bareKeyPrefix starts the body of a bare key, which ends with the key's parts as an array of texts and a
// brace. It is a body and no header, so that feeders can pack it. It is stored: do not change it.
const bareKeyPrefix = `{"Jetjoin-Elsewhere":`

// AppendBareKey appends the body that the shards which do not keep a [Reading.Grouped] change get in its place.
func AppendBareKey(dst, key []byte) []byte {
	dst = append(dst, bareKeyPrefix...)
	separator := byte('[')
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		if dst, separator = append(dst, separator), ','; jsonscan.IsPlain(part) {
			dst = append(append(append(dst, '"'), part...), '"')
		} else {
			dst = jsonscan.AppendString(dst, string(part))
		}
	}
	return append(dst, "]}"...)
}

// readBareKey reads a change to a divided table with many, and reports whether it is a bare key.
func (r *Reader) readBareKey(rec *Record) bool {
	parts, isBare := bytes.CutPrefix(rec.Data, []byte(bareKeyPrefix))
	if parts = bytes.TrimSuffix(jsonscan.TrimEnd(parts), []byte("}")); !isBare {
		return false
	}
	found := &r.reading
	if n := len(parts); n > len(`[""]`) && string(parts[:2]) == `["` && string(parts[n-2:]) == `"]` && jsonscan.IsPlain(parts[2:n-2]) {
		found.RawKey = append(found.RawKey, parts[2:n-2]...)
	} else if found.RawKey = appendKeyParts(found.RawKey, parts); len(found.RawKey) == 0 {
		return false
	}
	found.Data, found.Bare, found.Removes, found.Everywhere = rec.Data, true, true, true
	return true
}

// appendKeyParts appends the key whose parts are in a JSON array. It appends nothing for any other text.
func appendKeyParts(dst, array []byte) []byte {
	if !bytes.HasPrefix(array, []byte("[")) || !jx.Valid(array) {
		return dst
	}
	key := dst
	for part := range jsonscan.Elements(array) {
		var fault fieldFault
		if key, fault = appendKeyText(key, jsonscan.TrimSpace(part)); fault.reason != "" {
			return dst
		}
		key = append(key, partSeparator...)
	}
	return bytes.TrimSuffix(key, []byte(partSeparator))
}

// isBareKey reports whether a record of an input looks like a bare key.
func (p *inputPlan) isBareKey(rec *Record) bool {
	return p.table != nil && p.table.grouped && bytes.HasPrefix(rec.Data, []byte(bareKeyPrefix))
}

// findGroup finds the group of the change just read and, in a divided table, the shard that keeps the record.
// A record without a group is in no array. The shard of its own key keeps it, for a later change to complete.
//
// A change that removes its key goes by its many fields too. Whether it does may be judged otherwise in
// the shard than by the sender, and the shard that got it whole must still be the one that reports its fate.
func (r *Reader) findGroup(t *tablePlan) {
	found := &r.reading
	if len(found.RawKey) == 0 {
		return
	}
	t.group = appendGroup(t.group[:0], t.many, r.inputs[found.Source].record)
	if found.Group = nil; !found.Removes {
		found.Group = t.group
	}
	if !t.grouped {
		return
	}
	if found.Grouped, found.Everywhere = true, true; len(t.group) > 0 {
		found.Shard = r.shardOfParts(t.group)
	}
}

// AppendGroup appends the [Reading.Group] of the entry that [Reader.NarrowAgain] has just scanned.
func (r *Reader) AppendGroup(dst []byte, input int, rec *Record) []byte {
	return appendGroup(dst, r.inputs[input].table.manyOfEntry, rec)
}

func appendGroup(dst []byte, fields []lookup, rec *Record) []byte {
	group := dst
	for i := range fields {
		if i > 0 {
			group = append(group, partSeparator...)
		}
		var fault fieldFault
		if group, fault = fields[i].appendText(group, rec); fault.reason != "" || len(group)-len(dst)-i > maxKeySize {
			return dst
		}
	}
	return group
}

// KeptBy reports whether a shard that holds a change's key is to keep the record too. If not, the change
// removes the key there.
func (r *Reading) KeptBy(shard int) bool { return !r.Grouped || shard == r.Shard }

// BareFor reports whether a shard that the change reaches needs only [AppendBareKey]. A history needs the change's time too.
func (r *Reading) BareFor(shard int) bool {
	return !r.KeptBy(shard) && r.OldKey == nil && r.Time.IsZero() && !r.Ignored()
}

func (p *plan) compileMany(path string, input int) (bad *spec.Error) {
	settings, t := spec.TableOf(p.join, input), p.inputs[input].table
	if t.many, bad = p.inputs[input].lookups(path+".many", settings.Many); bad != nil {
		return bad
	}
	t.grouped = t.many != nil && !t.copied
	p.hasGroups = p.hasGroups || t.grouped
	return nil
}

// The classes of a key's part, in their order.
const (
	sortNegative = iota + 1
	sortNumber
	sortText
)

// AppendSortKey appends bytes whose order is the order of keys: part by part, with numbers by value, and
// then all other parts by their text. No key's bytes start with those of another key that has as many parts.
func AppendSortKey(dst, key []byte) []byte {
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		digits, negative := bytes.CutPrefix(part, []byte("-"))
		whole, fraction, pointed := bytes.Cut(digits, []byte("."))
		if !isDigits(whole) || whole[0] == '0' && len(whole) > 1 || pointed && !isDigits(fraction) {
			dst = append(dst, sortText)
			for _, c := range part {
				dst = append(dst, c+1) // which leaves zero free for the end, since UTF-8 has no 0xff
			}
			dst = append(dst, 0)
			continue
		}
		start := len(dst)
		dst = binary.BigEndian.AppendUint16(append(dst, sortNumber), uint16(len(whole)))
		if dst = append(append(append(dst, whole...), fraction...), 0); negative {
			for i := start + 1; i < len(dst); i++ {
				dst[i] = ^dst[i]
			}
			dst[start] = sortNegative
		}
	}
	return dst
}

func isDigits(text []byte) bool {
	return len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool { return c < '0' || c > '9' })
}
