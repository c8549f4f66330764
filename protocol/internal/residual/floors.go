package residual

import "math"

const (
	// minChanges give a scale to well within an octave.
	minChanges = 256
	// usualContext is where a value of average size falls. Few are much larger.
	usualContext = 11
	// maxExponent keeps the sums of infinities and huge values finite.
	maxExponent = 200
)

// sums measure some values, a vector at a time. The unit is that of a float32 with the
// same exponent bits.
type sums struct {
	distance  [8]float32 // times the base's power of two
	magnitude [8]float32 // the base's power of two
	changes   [8]float32
}

func total(v *[8]float32) float64 {
	return float64(v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7])
}

// chooseFloors returns the exponent at which each group's contexts start. It follows the
// size of the group's changes, so that groups which move by more or less can share tables.
func chooseFloors(floors []int32, f *format, content, base []byte) []int32 {
	floors = resize(floors, (f.count(base)+groupSize-1)/groupSize)
	var (
		pool          sums // of the groups from first on, which have no floor yet
		first, values int
		scale         float64 // of the changes, as an exponent
		headroom      float64 // the sum over the groups of their values' exponent, less their scale
	)
	meanExponent := func(sum *[8]float32) float64 {
		return math.Log2(max(total(sum)/float64(values), 0x1p-150)) + 127
	}
	for g := range floors {
		start, count := f.group(base, g)
		measureFast(f, &pool, count, content[start:], base[start:])
		values += count
		enough := total(&pool.changes) >= minChanges
		if !enough && g < len(floors)-1 {
			continue
		}
		// The scale stays unless the changes are clearly against it.
		if exact := meanExponent(&pool.distance); first == 0 || enough && math.Abs(exact-scale) > 0.8 {
			scale = math.Round(exact)
		}
		headroom += (meanExponent(&pool.magnitude) - scale) * float64(g+1-first)
		for ; first <= g; first++ {
			floors[first] = int32(scale)
		}
		pool, values = sums{}, 0
	}
	offset := int32(math.Round(headroom/float64(len(floors)))) - usualContext
	for g := range floors {
		floors[g] = min(max(floors[g]+offset, -maxFloor), maxFloor)
	}
	return floors
}
