package match

// The records of one key and source form a tree ordered by time, so that a hot
// key costs the logarithm of its size whatever order its records come in. The
// trees are treaps: a record's ref, scrambled, is its priority.

func priority(r ref) uint32 {
	x := uint32(r) * 0x9e3779b1
	x = (x ^ x>>15) * 0x85ebca6b
	return x ^ x>>13
}

// precedes takes each slot with its ref. It is small enough to inline.
func (s *slot) precedes(r ref, other *slot, its ref) bool {
	switch {
	case s.time != other.time:
		return s.time < other.time
	case s.seq != other.seq:
		return s.seq < other.seq
	case s.index != other.index:
		return s.index < other.index
	default: // a log that lost its end has used a sequence twice
		return r < its
	}
}

// insert adds r, which has been in none, to a tree and returns the new root.
func (s *store) insert(root, r ref) ref {
	at, rec := &root, s.slot(r)
	for own := priority(r); *at != none && own <= priority(*at); {
		if node := s.slot(*at); rec.precedes(r, node, *at) {
			at = &node.left
		} else {
			at = &node.right
		}
	}
	if *at != none {
		rec.left, rec.right = s.split(*at, r)
	}
	*at = r
	return root
}

// unlink takes r out of a tree and returns the new root.
func (s *store) unlink(root, r ref) ref {
	at, rec := &root, s.slot(r)
	for *at != r {
		if node := s.slot(*at); rec.precedes(r, node, *at) {
			at = &node.left
		} else {
			at = &node.right
		}
	}
	*at = s.merge(rec.left, rec.right)
	return root
}

func (s *store) split(root, at ref) (earlier, later ref) {
	if root == none {
		return none, none
	}
	node := s.slot(root)
	if node.precedes(root, s.slot(at), at) {
		node.right, later = s.split(node.right, at)
		return root, later
	}
	earlier, node.left = s.split(node.left, at)
	return earlier, root
}

func (s *store) merge(earlier, later ref) ref {
	switch {
	case earlier == none:
		return later
	case later == none:
		return earlier
	case priority(earlier) > priority(later):
		s.slot(earlier).right = s.merge(s.slot(earlier).right, later)
		return earlier
	default:
		s.slot(later).left = s.merge(earlier, s.slot(later).left)
		return later
	}
}

// window is a span of time that includes both its ends.
type window struct{ from, to int64 }

// ascend visits a tree's records in a window, earliest first, for as long as
// visit returns true.
func (s *store) ascend(root ref, w window, visit func(ref) bool) bool {
	if root == none {
		return true
	}
	node := s.slot(root)
	return (node.time < w.from || s.ascend(node.left, w, visit)) &&
		(node.time < w.from || node.time > w.to || visit(root)) &&
		(node.time > w.to || s.ascend(node.right, w, visit))
}

// descend is ascend with the latest first.
func (s *store) descend(root ref, w window, visit func(ref) bool) bool {
	if root == none {
		return true
	}
	node := s.slot(root)
	return (node.time > w.to || s.descend(node.right, w, visit)) &&
		(node.time < w.from || node.time > w.to || visit(root)) &&
		(node.time < w.from || s.descend(node.left, w, visit))
}

// latest returns a tree's last record in a window, or none.
func (s *store) latest(root ref, w window) (found ref) {
	for root != none {
		node := s.slot(root)
		if node.time > w.to {
			root = node.left
			continue
		}
		if node.time >= w.from {
			found = root
		}
		root = node.right
	}
	return found
}

// firstFrom returns a tree's first record at or after a time, or none.
func (s *store) firstFrom(root ref, t int64) (found ref) {
	for root != none {
		if node := s.slot(root); node.time < t {
			root = node.right
		} else {
			found, root = root, node.left
		}
	}
	return found
}
