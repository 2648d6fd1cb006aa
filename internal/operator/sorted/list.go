package sorted

import (
	"slices"
	"sort"
)

// blockSize is how many items a block of a [List] may have, and so the most that one change moves.
const blockSize = 256

// Item is what a [List] holds. Compare is negative if the item comes before the other.
type Item[T any] interface{ Compare(other T) int }

// List is a sorted set in memory. It takes little more room than a slice, and stays quick when it
// is long. The zero List is empty.
type List[T Item[T]] struct {
	blocks [][]T // none is empty
}

// Empty reports whether the list has no item.
func (l *List[T]) Empty() bool { return len(l.blocks) == 0 }

// locate returns the place of the first item that is not before from. Past the last item, that is
// the end of the last block. The list must not be empty.
func (l *List[T]) locate(from T) (block, i int, exact bool) {
	block = sort.Search(len(l.blocks)-1, func(b int) bool { return l.blocks[b][len(l.blocks[b])-1].Compare(from) >= 0 })
	i, exact = slices.BinarySearchFunc(l.blocks[block], from, T.Compare)
	return block, i, exact
}

// Seek returns the first item that is not before from.
func (l *List[T]) Seek(from T) (item T, found bool) {
	if l.Empty() {
		return item, false
	}
	block, i, _ := l.locate(from)
	if i == len(l.blocks[block]) {
		return item, false
	}
	return l.blocks[block][i], true
}

// Insert adds an item. The list must have none that is equal to it.
func (l *List[T]) Insert(item T) {
	if l.Empty() {
		l.blocks = [][]T{{item}}
		return
	}
	block, i, _ := l.locate(item)
	items := slices.Insert(l.blocks[block], i, item)
	if len(items) > blockSize {
		l.blocks = slices.Insert(l.blocks, block+1, slices.Clone(items[blockSize/2:]))
		items = slices.Clone(items[:blockSize/2])
	}
	l.blocks[block] = items
}

// Delete removes and returns the item that is equal to the given one.
func (l *List[T]) Delete(like T) (item T, found bool) {
	if l.Empty() {
		return item, false
	}
	block, i, exact := l.locate(like)
	if !exact {
		return item, false
	}
	item = l.blocks[block][i]
	switch items := slices.Delete(l.blocks[block], i, i+1); {
	case len(items) == 0:
		l.blocks = slices.Delete(l.blocks, block, block+1)
	case len(items) < cap(items)/4:
		l.blocks[block] = slices.Clone(items)
	default:
		l.blocks[block] = items
	}
	return item, true
}

// All yields the items in order. The loop must not change the list.
func (l *List[T]) All(yield func(T) bool) {
	for _, items := range l.blocks {
		for _, item := range items {
			if !yield(item) {
				return
			}
		}
	}
}
