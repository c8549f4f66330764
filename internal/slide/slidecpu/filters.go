package slidecpu

import (
	"encoding/binary"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/planar"
)

// eachPlane visits the same channel of the same family in two stacks.
func (m *machine) eachPlane(dst, src imaging.Stack, visit func(to, from planar.Image, channel int)) {
	for family := range m.families {
		for c := range dst.Channels {
			visit(m.Read(dst, family), m.Read(src, family), c)
		}
	}
}

// Half of the symmetric Lanczos3 kernel for halving, from the centre out, in 1024ths.
const w0, w1, w2, w3, w4, w5 = 457, 139, -68, -35, 15, 4

func (m *machine) Halve(dst, src imaging.Stack) {
	const margin = 5
	sums := make([]int32, src.Span*m.tile+2*margin)
	m.eachPlane(dst, src, func(to, from planar.Image, c int) {
		for y := range to.Height {
			var rows [12][]byte
			for i := range rows {
				rows[i] = from.NearestRow(c, 2*y-margin+i)
			}
			filterColumns(sums[margin:margin+from.Width], &rows)
			for i := range margin {
				sums[i], sums[len(sums)-1-i] = sums[margin], sums[len(sums)-1-margin]
			}
			for x, out := 0, to.Row(c, y); x < len(out); x++ {
				s := (*[12]int32)(sums[2*x:])
				sum := w0*(s[5]+s[6]) + w1*(s[4]+s[7]) + w2*(s[3]+s[8]) + w3*(s[2]+s[9]) + w4*(s[1]+s[10]) + w5*(s[0]+s[11])
				out[x] = planar.Clamp((sum + 1<<19) >> 20)
			}
		}
	})
}

// filterColumns takes eight columns at a time: pairs of rows are added in 16-bit lanes, and
// weighted in 32-bit lanes that a bias keeps from borrowing.
func filterColumns(sums []int32, rows *[12][]byte) {
	const bytes, halves, bias = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 1 << 20
	for x := 0; x < len(sums); x += 8 {
		var pairs [2][6]uint64
		for i := range 6 {
			above, below := binary.LittleEndian.Uint64(rows[5-i][x:]), binary.LittleEndian.Uint64(rows[6+i][x:])
			pairs[0][i], pairs[1][i] = above&bytes+below&bytes, above>>8&bytes+below>>8&bytes
		}
		out := (*[8]int32)(sums[x:])
		for column := range 4 {
			p, shift := &pairs[column&1], uint(column&2)*8
			sum := bias<<32 + bias + w0*(p[0]>>shift&halves) + w1*(p[1]>>shift&halves) - -w2*(p[2]>>shift&halves) -
				-w3*(p[3]>>shift&halves) + w4*(p[4]>>shift&halves) + w5*(p[5]>>shift&halves)
			out[column], out[column+4] = int32(sum)-bias, int32(sum>>32)-bias
		}
	}
}

func (m *machine) Double(dst, src imaging.Stack) {
	m.eachPlane(dst, src, func(to, from planar.Image, c int) {
		for y := range to.Height {
			planar.DoubleRow(to.Row(c, y), from.Row(c, y/2), from.NearestRow(c, y/2+y%2*2-1), 8, 8)
		}
	})
}

func (m *machine) Sharpen(dst, src imaging.Stack, amount int) {
	m.eachPlane(dst, src, func(to, from planar.Image, c int) {
		for y := range to.Height {
			out, above, row, below := to.Row(c, y), from.NearestRow(c, y-1), from.Row(c, y), from.NearestRow(c, y+1)
			column := func(x int) int32 { return int32(above[x]) + 2*int32(row[x]) + int32(below[x]) }
			for x, v := range row {
				blur := column(max(x-1, 0)) + 2*column(x) + column(min(x+1, len(row)-1))
				out[x] = planar.Clamp(int32(v) + (int32(amount)*(16*int32(v)-blur)+1<<11)>>12)
			}
		}
	})
}

// Refine descends on |target − Ux|², where U is Double, by steps of Uᵀ(target − Ux)/4 in
// 256ths of a level. Along each axis Uᵀ/2 is [1 3 3 1]/8, and UᵀU/2 is [3 10 3]/16.
func (m *machine) Refine(s, target imaging.Stack, maxDelta int) {
	side, delta := s.Span*m.tile, int32(maxDelta)
	pull, now, next := make([]int32, side*side), make([]int32, side*side), make([]int32, side*side)
	columns := make([]int32, 2*side+2)
	m.eachPlane(s, target, func(start, wanted planar.Image, c int) {
		for y := range side {
			r0, r1, r2, r3 := wanted.NearestRow(c, 2*y-1), wanted.Row(c, 2*y), wanted.Row(c, 2*y+1), wanted.NearestRow(c, 2*y+2)
			for x := range r0 {
				columns[x+1] = int32(r0[x]) + 3*(int32(r1[x])+int32(r2[x])) + int32(r3[x])
			}
			columns[0], columns[2*side+1] = columns[1], columns[2*side]
			for x, v := range start.Row(c, y) {
				pull[y*side+x] = 4 * (columns[2*x] + 3*(columns[2*x+1]+columns[2*x+2]) + columns[2*x+3])
				now[y*side+x] = int32(v) << 8
			}
		}
		for range imaging.RefineSteps {
			for y := range side {
				above, row, below := now[max(y-1, 0)*side:][:side], now[y*side:][:side], now[min(y+1, side-1)*side:][:side]
				for x := range row {
					columns[x+1] = 3*(above[x]+below[x]) + 10*row[x]
				}
				columns[0], columns[side+1] = columns[1], columns[side]
				for x, v := range start.Row(c, y) {
					moved := row[x] + pull[y*side+x] - (3*(columns[x]+columns[x+2])+10*columns[x+1]+128)>>8
					next[y*side+x] = min(max(moved, max(int32(v)-delta, 0)<<8), min(int32(v)+delta, 255)<<8)
				}
			}
			now, next = next, now
		}
		for y := range side {
			for x, out := 0, start.Row(c, y); x < side; x++ {
				out[x] = byte((now[y*side+x] + 128) >> 8)
			}
		}
	})
}
