package records

import "github.com/jetjoin/jetjoin/internal/operator/clock"

// The records of one key and source form a tree ordered by time, so that a hot
// key costs the logarithm of its size whatever order its records come in. The
// trees are treaps: a record's ref, scrambled, is its priority.

func priority(r Ref) uint32 {
	x := uint32(r) * 0x9e3779b1
	x = (x ^ x>>15) * 0x85ebca6b
	return x ^ x>>13
}

// precedes orders two records, each given as its slot and its Ref. It is small enough to inline.
func (s *Slot) precedes(r Ref, other *Slot, its Ref) bool {
	switch {
	case s.Time != other.Time:
		return s.Time < other.Time
	case s.Seq != other.Seq:
		return s.Seq < other.Seq
	case s.Index != other.Index:
		return s.Index < other.Index
	default: // a log that lost its end has used a sequence twice
		return r < its
	}
}

// insert adds r, which has never been in a tree, to a tree and returns the new root.
func (s *Store) insert(root, r Ref) Ref {
	at, rec := &root, s.Slot(r)
	for own := priority(r); *at != None && own <= priority(*at); {
		if node := s.Slot(*at); rec.precedes(r, node, *at) {
			at = &node.left
		} else {
			at = &node.right
		}
	}
	if *at != None {
		rec.left, rec.right = s.split(*at, r)
	}
	*at = r
	return root
}

// unlink takes r out of a tree and returns the new root.
func (s *Store) unlink(root, r Ref) Ref {
	at, rec := &root, s.Slot(r)
	for *at != r {
		if node := s.Slot(*at); rec.precedes(r, node, *at) {
			at = &node.left
		} else {
			at = &node.right
		}
	}
	*at = s.merge(rec.left, rec.right)
	return root
}

func (s *Store) split(root, at Ref) (earlier, later Ref) {
	if root == None {
		return None, None
	}
	node := s.Slot(root)
	if node.precedes(root, s.Slot(at), at) {
		node.right, later = s.split(node.right, at)
		return root, later
	}
	earlier, node.left = s.split(node.left, at)
	return earlier, root
}

func (s *Store) merge(earlier, later Ref) Ref {
	switch {
	case earlier == None:
		return later
	case later == None:
		return earlier
	case priority(earlier) > priority(later):
		s.Slot(earlier).right = s.merge(s.Slot(earlier).right, later)
		return earlier
	default:
		s.Slot(later).left = s.merge(earlier, s.Slot(later).left)
		return later
	}
}

// Ascend visits a tree's records in a span of time, earliest first, for as long as
// visit returns true.
func (s *Store) Ascend(root Ref, w clock.Span, visit func(Ref) bool) bool {
	if root == None {
		return true
	}
	node := s.Slot(root)
	return (node.Time < w.From || s.Ascend(node.left, w, visit)) &&
		(node.Time < w.From || node.Time > w.To || visit(root)) &&
		(node.Time > w.To || s.Ascend(node.right, w, visit))
}

// Descend is Ascend with the latest first.
func (s *Store) Descend(root Ref, w clock.Span, visit func(Ref) bool) bool {
	if root == None {
		return true
	}
	node := s.Slot(root)
	return (node.Time > w.To || s.Descend(node.right, w, visit)) &&
		(node.Time < w.From || node.Time > w.To || visit(root)) &&
		(node.Time < w.From || s.Descend(node.left, w, visit))
}

// Latest returns a tree's last record in a span of time, or None.
func (s *Store) Latest(root Ref, w clock.Span) (found Ref) {
	for root != None {
		node := s.Slot(root)
		if node.Time > w.To {
			root = node.left
			continue
		}
		if node.Time >= w.From {
			found = root
		}
		root = node.right
	}
	return found
}

// FirstFrom returns a tree's first record at or after a time, or None.
func (s *Store) FirstFrom(root Ref, t int64) (found Ref) {
	for root != None {
		if node := s.Slot(root); node.Time < t {
			root = node.right
		} else {
			found, root = root, node.left
		}
	}
	return found
}

// Previous returns the record before r in its tree, or None.
func (s *Store) Previous(root, r Ref) (found Ref) {
	for rec := s.Slot(r); root != None; {
		if node := s.Slot(root); node.precedes(root, rec, r) {
			found, root = root, node.right
		} else {
			root = node.left
		}
	}
	return found
}

// Next returns the record after r in its tree, or None.
func (s *Store) Next(root, r Ref) (found Ref) {
	for rec := s.Slot(r); root != None; {
		if node := s.Slot(root); rec.precedes(r, node, root) {
			found, root = root, node.left
		} else {
			root = node.right
		}
	}
	return found
}
