package coef

// The model works on a block's diagonals: the positions whose row and column add up to the
// same number. Those of one diagonal do not depend on each other, so vector instructions
// take them together, one row to a lane.

const diagonalCount = 15

// lanes holds a number for each row of a diagonal.
type lanes [8]int32

// diagonals holds a number for each position of a block.
type diagonals [diagonalCount]lanes

// rowsOf returns the first and last row of a diagonal.
func rowsOf(d int) (first, last int) { return max(d-7, 0), min(d, 7) }

// zigzag has each position's index in a Block, and diagonalOf the diagonal of each index.
var zigzag, diagonalOf = func() (zigzag [diagonalCount][8]uint8, diagonalOf [64]uint8) {
	k := uint8(0)
	for d := range diagonalCount {
		first, last := rowsOf(d)
		for row := first; row <= last; row, k = row+1, k+1 {
			if diagonalOf[k] = uint8(d); d%2 == 1 {
				zigzag[d][row] = k
			} else {
				zigzag[d][first+last-row] = k
			}
		}
	}
	return zigzag, diagonalOf
}()

func (b *Block) nonzeroPlain() (mask uint64) {
	for k := len(b) - 1; k >= 0; k-- {
		mask = mask<<1 | uint64(-uint32(uint16(b[k]))>>31)
	}
	return mask
}
