package coef

// The terms of a coefficient's mean. Weights are in 64ths.
const (
	meanAbove  = iota // the step across the block's top edge, in this coefficient's column
	meanLeft          // the step across its left edge, in this coefficient's row
	meanFirst         // the same coefficient of the first component
	meanSecond        // and of the component before this one, from the third on
	meanTerms
)

// The terms of a coefficient's scale: how far from its mean it is likely to be.
const (
	scaleOne       = iota
	scaleNear      // the residuals to its right and below it
	scaleFar       // the three beyond those
	scaleAround    // the smoothed residuals at this position in the blocks above and to the left
	scaleComponent // and in the component before
	scaleMean      // the size of the mean
	scaleTerms
)

// The terms of a block's likely extent, which is the last diagonal that is not all zero.
const (
	extentOne       = iota
	extentAround    // the extents of the blocks above and to the left
	extentSmoothed  // their smoothed extents
	extentComponent // the extent in the component before
	extentTerms
)

// classCount is the number of classes: groups of positions in a block that share weights.
const classCount = 11

// classes has each position's class: 0 for DC, 1 to 3 along the top row, 4 to 6 down the left
// column, and 7 to 10 for the rest.
var classes = func() (classes [diagonalCount][8]uint8) {
	edge := [8]uint8{0, 1, 2, 2, 3, 3, 3, 3}
	inner := [diagonalCount]uint8{2: 7, 7, 8, 8, 9, 9, 9, 10, 10, 10, 10, 10, 10}
	for d := 1; d < diagonalCount; d++ {
		for row := range classes[d] {
			classes[d][row] = inner[d]
		}
		if d < 8 {
			classes[d][0], classes[d][d] = edge[d], 3+edge[d]
		}
	}
	return classes
}()

// weights is the model of one component.
type weights struct {
	extent [extentTerms]int32
	mean   [classCount][meanTerms]int32
	scale  [classCount][scaleTerms]int32
}

// maxWeight bounds a weight's magnitude.
const maxWeight = 1023

// defaultWeights are where fitting starts, and what the stored weights are differences from.
// They are round numbers that add up to an average, and come from no data.
var defaultWeights = func() (w weights) {
	w.extent = [...]int32{0, 16, 16, 0}
	for c := range classCount {
		w.scale[c] = [...]int32{2, 6, 3, 18, 0, 0}
	}
	w.mean[0][meanAbove] = 64
	for c := 1; c <= 3; c++ {
		w.mean[c][meanAbove], w.mean[3+c][meanLeft] = int32(56-8*c), int32(56-8*c)
	}
	return w
}()

// each visits every weight with its default, in the order in which they are stored.
func (w *weights) each(visit func(weights, defaults []int32)) {
	visit(w.extent[:], defaultWeights.extent[:])
	for c := range classCount {
		visit(w.mean[c][:], defaultWeights.mean[c][:])
		visit(w.scale[c][:], defaultWeights.scale[c][:])
	}
}

func writeWeights(w *bitWriter, components []weights) {
	for c := range components {
		components[c].each(func(weights, defaults []int32) {
			changed := 0
			for i := range weights {
				if weights[i] != defaults[i] {
					changed = 1
				}
			}
			w.bits(changed, 1)
			for i := range changed * len(weights) {
				w.signed(int(weights[i]-defaults[i]), 2)
			}
		})
	}
}

func readWeights(r *bitReader, components []weights) {
	for c := range components {
		components[c].each(func(weights, defaults []int32) {
			copy(weights, defaults)
			for i := range r.bit() * len(weights) {
				weights[i] += int32(r.signed(2))
				r.failed = r.failed || abs(weights[i]) > maxWeight
			}
		})
	}
}
