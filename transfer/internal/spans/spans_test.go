package spans

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetAgreesWithAMap(t *testing.T) {
	const end = 40
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var set Set
		model := map[int64]bool{}
		for range random.IntN(2 * end) {
			n := random.Int64N(end)
			if set.Add(n) == model[n] {
				t.Fatalf("Add(%d) is wrong about %v", n, set)
			}
			model[n] = true
		}
		if !set.Valid(end) || set.Count() != int64(len(model)) || !slices.Equal(slices.Collect(set.All), slices.Sorted(maps.Keys(model))) {
			t.Fatalf("%v is not %v", set, model)
		}
		missing := set.Missing(end)
		for n := range int64(end) {
			if missing.Has(n) == model[n] {
				t.Fatalf("%v lacks %v, which is wrong about %d", set, missing, n)
			}
		}
	}
}

func TestValidRefusesDisorder(t *testing.T) {
	for _, set := range []Set{{{Start: 2, End: 2}}, {{Start: 0, End: 11}}, {{Start: 4, End: 6}, {Start: 1, End: 2}}, {{Start: 0, End: 2}, {Start: 2, End: 3}}} {
		if set.Valid(10) {
			t.Errorf("%v is valid", set)
		}
	}
}
