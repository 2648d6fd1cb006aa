package match

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// pending is the rows that wait for a table. Each has copies of its records, so the
// modes go on as if it had been made. Only the first row of a key has an obstacle: the
// others wait behind it, and are looked up when their turn comes.
type pending struct {
	store     store
	rows      map[ref]*pendingRow    // by first member
	last      map[string]*pendingRow // by key
	deadlines rowHeap
	added     int64
}

type pendingRow struct {
	number  int64 // in order of making
	made    moment
	wait    time.Duration
	missing sourceSet
	// members have the flag joined if another outcome settles them.
	members []ref

	next     *pendingRow // of its key
	line     *line
	obstacle obstacle
	places   [heaps]heapPlace
}

// line is the rows of one key.
type line struct {
	first  *pendingRow
	length int
}

func newPending() pending {
	return pending{rows: map[ref]*pendingRow{}, last: map[string]*pendingRow{}}
}

func (p *pending) behind(key []byte) bool { return len(p.last) > 0 && p.last[string(key)] != nil }

func (p *pending) oldest() *pendingRow {
	if p.store.oldest == none {
		return nil
	}
	return p.rows[p.store.oldest]
}

// all yields the rows from the oldest.
func (p *pending) all(yield func(*pendingRow) bool) {
	for r := range p.store.all() {
		if row := p.rows[r]; row != nil && !yield(row) {
			return
		}
	}
}

// nextEnd returns the log time at which the next wait is over.
func (p *pending) nextEnd() int64 {
	if p.deadlines.Len() == 0 {
		return forever
	}
	return p.deadlines.first().order(byDeadline) + 1
}

// add puts a row whose members are stored in the line of its key, and reports whether it is the first.
func (p *pending) add(row *pendingRow) (first bool) {
	key := p.store.key(row.members[0])
	p.added++
	p.rows[row.members[0]], row.number, row.line = row, p.added, &line{first: row}
	if before := p.last[string(key)]; before != nil {
		before.next, row.line = row, before.line
		row.line.first.obstacle.table.waiting++
	}
	if row.line.length++; len(key) > 0 {
		p.last[string(key)] = row
	}
	return row.line.first == row
}

// remove takes out the first row of a line, and returns the next.
func (p *pending) remove(row *pendingRow) *pendingRow {
	if row.line.first, row.line.length = row.next, row.line.length-1; row.next == nil {
		delete(p.last, string(p.store.key(row.members[0])))
	}
	delete(p.rows, row.members[0])
	for _, r := range row.members {
		p.store.remove(r)
	}
	return row.next
}

func (p *pending) block(row *pendingRow, in obstacle, until int64) {
	t := in.table
	row.obstacle, t.waiting = in, t.waiting+row.line.length
	p.deadlines.add(row, until)
	if in.key != "" {
		t.byKey.add(in.key, row, ^in.date) // the latest first
		return
	}
	if t.byDate.add(row, in.date); in.found != "" {
		t.byLater.add(in.found, row, in.date)
	}
}

func (p *pending) unblock(row *pendingRow) {
	in, t := row.obstacle, row.obstacle.table
	row.obstacle, t.waiting = obstacle{}, t.waiting-row.line.length
	p.deadlines.remove(row)
	if in.key != "" {
		t.byKey.remove(in.key, row)
		return
	}
	if t.byDate.remove(row); in.found != "" {
		t.byLater.remove(in.found, row)
	}
}

// park keeps a match for later. Its obstacle is none if it waits behind another.
func (c *Join) park(o *outcome, made moment, in obstacle) {
	o.Unabridge()
	before := c.pending.store.cost
	row := &pendingRow{made: made, wait: o.Wait, missing: o.missing, members: make([]ref, len(o.Members))}
	for i, m := range o.Members {
		was := o.store.slot(refOf(m))
		rec := slot{seq: was.seq, index: was.index, source: was.source, stored: was.stored, flags: joined}
		if m.Settled {
			rec.flags = 0
		}
		row.members[i] = c.pending.store.add(rec, new(o.store.contents(refOf(m))))
	}
	if c.pending.add(row) {
		c.block(row, in)
	}
	// Room is made now, since one record can make a million rows. This row's records
	// are held twice until the mode lets them go, and count once.
	for twice := c.pending.store.cost - before; c.overfull(twice); {
		if !c.shed() {
			break
		}
	}
}

func (c *Join) block(row *pendingRow, in obstacle) {
	c.pending.block(row, in, row.made.log+int64(in.table.Wait))
}

func (c *Join) outcomeOf(row *pendingRow) *outcome {
	s := &c.pending.store
	o := c.blank(operator.Row)
	o.Wait, o.missing, o.store = row.wait, row.missing, s
	for _, r := range row.members {
		rec := s.slot(r)
		c.out.Members = append(c.out.Members, operator.NewMember(rec.position(), int(rec.source), rec.flags&joined == 0, uint32(r)))
	}
	return &c.out
}

// resume decides a line's rows from its first, which is not blocked, until one has to wait.
func (c *Join) resume(row *pendingRow) {
	for row != nil {
		o := c.outcomeOf(row)
		if in := c.lookUp(o, row.made); in.table != nil {
			c.block(row, in)
			return
		}
		c.finish(o)
		row = c.pending.remove(row)
	}
}

func (c *Join) retry(row *pendingRow) {
	c.pending.unblock(row)
	c.resume(row)
}

// wake tries the rows again that a change may have cleared the way for.
func (c *Join) wake(t *lookupTable, change *table.Entry) {
	if t.waiting == 0 {
		return
	}
	rows := t.byLater.upTo(change.Key, change.Time-1)
	if !change.Removal() {
		rows = append(rows, t.byKey.upTo(change.Key, ^change.Time)...)
		if value, encoded := t.decode(change.Key); encoded {
			rows = append(rows, t.byKey.upTo(value, ^change.Time)...)
		}
	}
	for _, row := range rows {
		c.retry(row)
	}
	for t.byDate.Len() > 0 && c.passed(t, t.byDate.first().order(byDate)) {
		c.retry(t.byDate.first())
	}
}

// endWaits decides the rows whose wait is over at a time of the log.
func (c *Join) endWaits(now int64) {
	for c.pending.nextEnd() <= min(now, forever-1) && !c.stopped {
		c.clock.Log = max(c.clock.Log, c.pending.nextEnd()) // it is behind only once the input has ended
		c.retry(c.pending.deadlines.first())
	}
	for _, t := range c.tables {
		c.age(t)
	}
}

// evict makes room in a full shard. The oldest row is the first of its line.
func (c *Join) evict(row *pendingRow) {
	o := c.outcomeOf(row)
	o.fail(record.Overflow, c.overflowDetail()+" of the rows that waited for table "+row.obstacle.table.Name)
	c.pending.unblock(row)
	o.emit()
	c.resume(c.pending.remove(row))
}
