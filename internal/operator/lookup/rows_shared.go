package lookup

import (
	"bytes"
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// The rows that collect makes for one key have mostly the same partners, and a copy of each in every
// row would take quadratic memory. So a row has copies of only those members that the row before it
// lacks. It inherits the others when that row leaves the queue.

// leastToShare is how many members a row must have before the next may share them.
const leastToShare = 8

// sharedRun is a stretch of a row's members that the row before it has too.
type sharedRun struct {
	At    int `json:"at"`   // its place among all the row's members
	From  int `json:"from"` // its place in the row before
	Count int `json:"count"`
}

// memberIDs identify a row's members, in idSize bytes each. The ids sort as the members of a row do.
type memberIDs []byte

const idSize = 1 + timeSize + 8 + 4 + timeSize

func (ids memberIDs) with(rec *records.Slot) memberIDs {
	b := binary.BigEndian.AppendUint64(cold.AppendTime(append(ids, rec.Source), rec.Time), rec.Seq)
	return cold.AppendTime(binary.BigEndian.AppendUint32(b, rec.Index), rec.Stored)
}

func (ids memberIDs) count() int { return len(ids) / idSize }

func (ids memberIDs) at(i int) []byte { return ids[i*idSize:][:idSize] }

// Copy returns a row with copies of an outcome's members, which are in another store. The row must be added next.
func (w *WaitingRows) Copy(from *records.Store, members []operator.Member) *Row {
	row := new(Row)
	refOf := func(m operator.Member) records.Ref { return records.Ref(operator.HandleOf(m)) }
	var before memberIDs
	if len(members) < leastToShare || w.tables.byV2() {
		row.Members = make([]records.Ref, 0, len(members))
	} else {
		row.ids = make(memberIDs, 0, len(members)*idSize)
		for _, m := range members {
			row.ids = row.ids.with(from.Slot(refOf(m)))
		}
		if q := w.queueOf(from.Key(refOf(members[0]))); q != nil {
			before = q.lastIDs
		}
	}
	place := 1 // in the row before, whose first member is its own
	for i, m := range members {
		for i > 0 && place < before.count() && bytes.Compare(before.at(place), row.ids.at(i)) < 0 {
			place++
		}
		if i > 0 && place < before.count() && !m.Settled && bytes.Equal(before.at(place), row.ids.at(i)) {
			row.share(i, place)
			place++
			continue
		}
		was := from.Slot(refOf(m))
		rec := records.Slot{Seq: was.Seq, Index: was.Index, Source: was.Source, Stored: was.Stored}
		if !m.Settled {
			rec.Flags = records.Joined
		}
		row.Members = append(row.Members, w.Store.Add(rec, new(from.Contents(refOf(m)))))
	}
	return row
}

func (r *Row) share(at, from int) {
	if n := len(r.shared); n > 0 {
		if last := &r.shared[n-1]; last.At+last.Count == at && last.From+last.Count == from {
			last.Count++
			return
		}
	}
	r.shared = append(r.shared, sharedRun{at, from, 1})
}

// inherit has a row list all its members. It leaves None in the row before in place of each that it takes.
func (w *WaitingRows) inherit(row, before *Row) {
	if row.shared == nil {
		return
	}
	own, all := row.Members, make([]records.Ref, 0, len(before.Members)+len(row.Members))
	for _, run := range row.shared {
		gap := run.At - len(all)
		all, own = append(all, own[:gap]...), own[gap:]
		taken := before.Members[run.From:][:run.Count]
		for _, r := range taken {
			w.Store.Slot(r).Flags |= records.Joined
		}
		all = append(all, taken...)
		clear(taken)
	}
	all = append(all, own...)
	row.Members, row.shared = all, nil
}
