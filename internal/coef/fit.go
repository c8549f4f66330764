package coef

import "math/bits"

const (
	// SampleSide is the most blocks along a side of the regions to which the weights are fitted.
	SampleSide = 8
	// Those regions hold about one symbol in sampleShare, and are at least minSample in number.
	sampleShare = 48
	minSample   = 10
	// ridge pulls the weights towards the defaults, as much as a few observations would.
	ridge = 1 << 19
)

// A fitter finds the weights that suit some images. The decoder knows nothing of it.
type fitter struct {
	extent      [MaxComponents]equations
	mean, scale [MaxComponents][classCount]equations
}

// fit sets m's weights. The scales depend on the means, so it takes two rounds.
// It returns an estimate of the blocks and nonzero coefficients.
func (f *fitter) fit(m *model, images []Image) int {
	for c := range m.weights {
		m.weights[c] = defaultWeights
	}
	// Regions are picked in proportion to their symbols, since the weights matter where the bits are.
	var total, squares int64
	for r := range regions(images, SampleSide) {
		symbols := r.symbols()
		total, squares = total+symbols, squares+symbols*symbols
	}
	step := max(min(sampleShare*squares/max(total, 1), total/minSample), 1)
	m.fitter = f
	f.round(m, images, 2*step)
	f.round(m, images, step)
	return int(total)
}

// round runs the model over a region for every step symbols, and improves its weights.
func (f *fitter) round(m *model, images []Image, step int64) {
	*f = fitter{}
	m.start(fitting)
	due := step / 2
	for r := range regions(images, SampleSide) {
		if due -= r.symbols(); due <= 0 {
			m.region(r)
			due = due%step + step
		}
	}
	for c := range mostComponents(images) {
		w := &m.weights[c]
		f.extent[c].solve(w.extent[:], defaultWeights.extent[:], -maxWeight)
		for class := range classCount {
			f.mean[c][class].solve(w.mean[class][:], defaultWeights.mean[class][:], -maxWeight)
			f.scale[c][class].solve(w.scale[class][:], defaultWeights.scale[class][:], 0)
		}
		// In a picture, unlike a residual, any error in this weight grows with the brightness.
		if w.mean[0][meanAbove] > 56 {
			w.mean[0][meanAbove] = 64
		}
	}
}

// symbols estimates how many r has, from its first block.
func (r region) symbols() int64 {
	first := (r.Y*r.image.Across + r.X) * r.image.MCUBlocks()
	if first >= len(r.image.Blocks) {
		return 0
	}
	return int64(r.blocks() * (2 + bits.OnesCount64(r.image.Blocks[first].Nonzero())))
}

// add counts one coefficient. Its error is expected to grow with its scale, so it counts for less.
func (f *fitter) add(s *blockState, d, row int, scale, residual int32, open bool, mean *[meanTerms]int32, terms *[scaleTerms]int32) {
	if s.above == &noSummary || s.left == &noSummary {
		return
	}
	class, weight := classes[d][row], int64(1<<18/(scale+24))
	if !open {
		f.scale[s.component][class].add(terms[:], 16*abs(residual), weight)
	}
	used := mean[:min(meanFirst+s.component, meanTerms)]
	for i := range used {
		used[i] = int32(int64(used[i]) * int64(s.factors[d].reciprocal[row]) >> 18)
	}
	if d == 0 {
		weight /= 16 // or the brightness would be clamped
	}
	f.mean[s.component][class].add(used, 16*int32(s.block[zigzag[d][row]]), weight)
}

// equations are the normal equations of a weighted least-squares fit.
type equations struct {
	products [scaleTerms][scaleTerms]int64 // the lower triangle
	targets  [scaleTerms]int64
}

// add counts one observation, with everything multiplied by weight ÷ 256.
func (e *equations) add(terms []int32, target int32, weight int64) {
	const limit = 1 << 13 // keeps an outlier from deciding the fit, and the sums in range
	var scaled [scaleTerms]int64
	y := min(max(int64(target)*weight>>8, -limit), limit)
	for i, term := range terms {
		x := min(max(int64(term)*weight>>8, -limit), limit)
		scaled[i] = x
		e.targets[i] += x * y
		p := &e.products[i] // unrolled; the terms after this one are still zero
		p[0], p[1], p[2] = p[0]+x*scaled[0], p[1]+x*scaled[1], p[2]+x*scaled[2]
		p[3], p[4], p[5] = p[3]+x*scaled[3], p[4]+x*scaled[4], p[5]+x*scaled[5]
	}
}

// solve improves the weights by coordinate descent, and keeps them from least to maxWeight.
func (e *equations) solve(weights, defaults []int32, least int64) {
	const fine = 6 // more bits than a weight has
	var w [scaleTerms]int64
	for i := range weights {
		w[i] = int64(weights[i]) << fine
	}
	improve := func(i int) {
		sum := e.targets[i]<<(6+fine) + ridge*int64(defaults[i])<<fine
		for j := range weights {
			if j != i {
				sum -= e.products[max(i, j)][min(i, j)] * w[j]
			}
		}
		w[i] = min(max(sum/(e.products[i][i]+ridge), least<<fine), maxWeight<<fine)
	}
	for range 16 {
		for i := range weights {
			improve(i)
		}
	}
	// Each weight makes up for the rounding of those before it.
	for i := range weights {
		improve(i)
		weights[i] = int32((w[i] + 1<<(fine-1)) >> fine)
		w[i] = int64(weights[i]) << fine
	}
}
