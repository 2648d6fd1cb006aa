package match

import (
	"math/rand/v2"
	"testing"
)

func TestTheIndexTellsApartKeysOfOneHash(t *testing.T) {
	const keys, sources = 12, 3
	random := rand.New(rand.NewPCG(1, 2))
	x := index{store: new(store)}
	x.grow()
	var want [keys][sources]ref
	for range 5000 {
		key, source, g := random.IntN(keys), random.IntN(sources), make(group, sources)
		r := want[key][source]
		if r != none {
			x.remove(r)
			x.find(r, g)
			x.store.remove(r)
			r = none
		} else {
			r = x.store.add(slot{hash: uint32(key % 2), source: uint8(source)}, &contents{key: []byte{byte(key)}})
			x.meet(r, g)
			x.add(r)
		}
		if want[key][source] = none; [sources]ref(g) != want[key] {
			t.Fatalf("key %d has the records %v, want %v", key, g, want[key])
		}
		want[key][source] = r
	}
}
