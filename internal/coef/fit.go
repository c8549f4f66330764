package coef

const (
	// A sample is squares of sampleSide × sampleSide blocks: one in sampleShare, and at least
	// minSample blocks in all.
	sampleSide = 8
	fitRounds  = 2
)

var sampleShare, minSample = 24, 1024
var ridge int64 = 1 << 19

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
		for j, other := range scaled[:i+1] {
			e.products[i][j] += x * other
		}
	}
}

// solve improves the weights by coordinate descent. Where the data says little, they stay
// near the defaults.
func (e *equations) solve(weights, defaults []int32) {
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
		w[i] = min(max(sum/(e.products[i][i]+ridge), -maxWeight<<fine), maxWeight<<fine)
	}
	for range 16 {
		for i := range weights {
			improve(i)
		}
	}
	// Each weight that is still free makes up for the rounding of those before it.
	for i := range weights {
		improve(i)
		weights[i] = int32((w[i] + 1<<(fine-1)) >> fine)
		w[i] = int64(weights[i]) << fine
	}
}

// A fitter finds the weights that suit some images.
type fitter struct {
	extent      [MaxComponents]equations
	mean, scale [MaxComponents][classCount]equations
}

// fit sets m's weights. Each round runs the model over a sample with the weights so far.
func (f *fitter) fit(m *model, images []Image) {
	blocks := 0
	for i := range images {
		blocks += len(images[i].Blocks)
	}
	for c := range m.weights {
		m.weights[c] = defaultWeights
	}
	m.fitter = f
	wanted := max(blocks/sampleShare, minSample)
	for round := range fitRounds {
		*f = fitter{}
		m.start(fitting)
		// A linear congruential generator picks the squares, since a fixed stride could match an image's width.
		random := uint32(round)
		for r := range regions(images, sampleSide) {
			if random = random*1664525 + 1013904223; uint64(random)*uint64(blocks)>>32 < uint64(wanted) {
				m.region(r)
			}
		}
		for c := range mostComponents(images) {
			w := &m.weights[c]
			f.extent[c].solve(w.extent[:], defaultWeights.extent[:])
			for class := range classCount {
				f.mean[c][class].solve(w.mean[class][:], defaultWeights.mean[class][:])
				f.scale[c][class].solve(w.scale[class][:], defaultWeights.scale[class][:])
			}
			// In a picture, unlike a residual, the least error in this weight makes DC drift with the brightness.
			if w.mean[0][meanAbove] > 56 {
				w.mean[0][meanAbove] = 64
			}
		}
	}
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
	for i := range mean {
		mean[i] = int32(int64(mean[i]) * int64(s.factors[d].reciprocal[row]) >> 18)
	}
	if d == 0 {
		weight /= 16 // or the brightness would be clamped
	}
	f.mean[s.component][class].add(mean[:min(meanFirst+s.component, meanTerms)], 16*int32(s.block[zigzag[d][row]]), weight)
}
