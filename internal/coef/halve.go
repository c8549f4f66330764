package coef

// A halver estimates the coefficients that the first component would have at the resolution
// of a subsampled one, so that it can predict that.
type halver struct {
	dc [RegionSide]int32 // of the latest MCU in each column
}

// halve sets values from the blocks of the MCU at x, y. It takes their six lowest coefficients
// to the lowest 4×4 of one block, or leaves zeros if the sampling is not 1 or 2 each way.
func (h *halver) halve(values *diagonals, blocks []Block, shape *Component, x, y int) {
	if shape.H > 2 || shape.V > 2 {
		*values = diagonals{}
		return
	}
	// rows[i][v] is frequency v down and 0 to 3 across, for the blocks in row i of the MCU.
	var rows [2][3][4]int32
	q := &shape.Quant
	for i := range shape.V {
		a, b := &blocks[i*shape.H], &blocks[i*shape.H+shape.H-1]
		at := func(block *Block, k int) int32 { return int32(block[k]) * int32(q[k]) }
		join(&rows[i][0], shape.H, at(a, 0), at(a, 1), at(a, 5), at(b, 0), at(b, 1), at(b, 5))
		join(&rows[i][1], shape.H, at(a, 2), at(a, 4), 0, at(b, 2), at(b, 4), 0)
		join(&rows[i][2], shape.H, at(a, 3), 0, 0, at(b, 3), 0, 0)
	}
	for u := range 4 {
		var column [4]int32
		a, b := &rows[0], &rows[1]
		join(&column, shape.V, a[0][u], a[1][u], a[2][u], b[0][u], b[1][u], b[2][u])
		for v := range 4 {
			values[u+v][v] = column[v] >> 6
		}
	}

	dc := values[0][0]
	switch {
	case x > 0 && y > 0:
		values[0][0] -= (h.dc[x-1] + h.dc[x]) >> 1
	case x > 0:
		values[0][0] -= h.dc[x-1]
	case y > 0:
		values[0][0] -= h.dc[x]
	default:
		values[0][0] = 0
	}
	h.dc[x] = dc
}

// join sets out to 64 times the four lowest frequencies of blocks a and b side by side, at half
// the resolution, or to those of a alone if count is 1. The factors follow from the DCT's basis.
func join(out *[4]int32, count int, a0, a1, a2, b0, b1, b2 int32) {
	if count == 1 {
		*out = [4]int32{64 * a0, 64 * a1, 64 * a2}
		return
	}
	even, odd, second := a0-b0, a1+b1, a2-b2
	*out = [4]int32{32 * (a0 + b0), 29*even + 13*odd - 2*second, 31 * (a1 - b1), -10*even + 25*odd + 15*second}
}
