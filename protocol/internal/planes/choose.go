package planes

import "math"

const (
	// A sample is short runs spread over the block, so that it touches few cache lines.
	runLength  = 64
	runs       = 32
	sampleSize = runs * runLength

	// tableBits is about what a coded plane spends on its header.
	tableBits = 8 * 200
)

// A Plan says how to code a block.
type Plan struct {
	Count  int       // 1, 2 or 4 planes, or 0 if the block looks incompressible
	Skewed [Max]bool // which planes look compressible
}

// A tally is the histogram of a sample of one plane.
type tally [256]uint16

// Choose plans a block from a sample of it. It treats all positions alike, so
// it finds the planes of an array wherever that starts.
func Choose(block []byte) Plan {
	var tallies [Max]tally
	if !tallySample(&tallies, block) {
		return Plan{}
	}
	best, bestBits := Plan{}, float32(8*len(block))
	for count := Max; count > 0; count /= 2 {
		plan, bits := Plan{Count: count}, float32(0)
		for p := range count {
			length := float32(Length(len(block), count, p))
			coded := tallies[p].entropy()*length + tableBits
			plan.Skewed[p] = coded < 8*length
			bits += min(coded, 8*length)
		}
		// Fewer planes are faster, and win unless the sample is clearly against them.
		if plan.Skewed != [Max]bool{} && bits < 1.015*bestBits {
			best, bestBits = plan, min(bits, bestBits)
		}
		for p := range count / 2 {
			tallies[p].add(&tallies[p+count/2])
		}
	}
	return best
}

// tallySample tallies a sample of block's bytes by position, and reports whether any position is skewed.
func tallySample(tallies *[Max]tally, block []byte) bool {
	// An odd multiple of the run length keeps in step with no table's rows.
	stride := runLength * max(1, (len(block)/sampleSize-1)|1)
	var pairs, size int
	for ; len(block) >= runLength && size < sampleSize/Max; block = block[min(stride, len(block)):] {
		run := (*[runLength]byte)(block)
		for i := 0; i <= runLength-Max; i += Max {
			a, b, c, d := &tallies[0][run[i]], &tallies[1][run[i+1]], &tallies[2][run[i+2]], &tallies[3][run[i+3]]
			pairs += int(*a + *b + *c + *d)
			*a++
			*b++
			*c++
			*d++
		}
		size += runLength / Max
	}
	return exceedsChance(pairs, Max*size*(size-1)/2)
}

// exceedsChance reports whether, of all pairs of sampled bytes, clearly more are
// equal than in random data. That bounds the entropy from below at little cost.
func exceedsChance(equal, all int) bool {
	expected := float64(all) / 256
	return float64(equal) > 1.03*expected+3*math.Sqrt(expected)
}

func (t *tally) add(other *tally) {
	for s := range t {
		t[s] += other[s]
	}
}

// entropy estimates the plane's bits per byte.
func (t *tally) entropy() float32 {
	var size, pairs int
	for _, n := range t {
		size += int(n)
		pairs += int(n) * (int(n) - 1)
	}
	if !exceedsChance(pairs/2, size*(size-1)/2) {
		return 8
	}
	var sum float32
	for _, n := range t {
		sum += nLogN[n]
	}
	return (nLogN[size] - sum) / float32(size)
}

// nLogN holds n log₂ n, less Miller and Madow's correction for each symbol
// seen: a small sample looks more orderly than its source.
var nLogN = func() (w [sampleSize + 1]float32) {
	for n := 1; n < len(w); n++ {
		w[n] = float32(float64(n)*math.Log2(float64(n)) - math.Log2E/2)
	}
	return w
}()
