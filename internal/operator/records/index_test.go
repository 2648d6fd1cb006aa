package records

import (
	"math/rand/v2"
	"testing"
)

func TestTheIndexTellsApartKeysOfOneHash(t *testing.T) {
	const keys, sources = 12, 3
	random := rand.New(rand.NewPCG(1, 2))
	x := newIndex(NewStore(new(Codec)))
	var want [keys][sources]Ref
	for range 5000 {
		key, source, g := random.IntN(keys), random.IntN(sources), make(Group, sources)
		r := want[key][source]
		if r != None {
			x.remove(r)
			x.Find(r, g)
			x.store.Remove(r)
			r = None
		} else {
			r = x.store.Add(Slot{hash: uint32(key % 2), Source: uint8(source)}, &Contents{Key: []byte{byte(key)}})
			x.Identify(r, g)
			x.add(r)
		}
		if want[key][source] = None; [sources]Ref(g) != want[key] {
			t.Fatalf("key %d has the records %v, want %v", key, g, want[key])
		}
		want[key][source] = r
	}
}
