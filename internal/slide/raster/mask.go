package raster

// MaskColours returns the number of colours in an image that looks like a class mask, whose
// values are labels that lossy coding would change. For any other image it returns 0.
//
// A mask has a handful of colours, or else one for each object, in flat areas. A large image
// is judged by its most detailed pieces, which are the largest.
func (t *Tiled) MaskColours() (int, error) {
	const handful, most, maxPixels = 32, 4096, 1 << 26
	r := t.raster
	if r.Decode == nil { // JPEG has changed the values already
		return 0, nil
	}
	colours, pixels, repeats := map[[3]byte]bool{}, 0, 0
	for _, piece := range r.largestPieces(min(maxPixels/(r.PieceWidth*r.PieceHeight), 1024)) {
		m, err := r.piece(piece)
		if err != nil {
			return 0, err
		}
		width := min(m.Width, r.Width-piece%r.Across()*r.PieceWidth)
		for y := range min(m.Height, r.Height-piece/r.Across()*r.PieceHeight) {
			red, green, blue := m.Row(0, y), m.Row(1, y), m.Row(2, y)
			for x := range width {
				if x > 0 && red[x] == red[x-1] && green[x] == green[x-1] && blue[x] == blue[x-1] {
					repeats++
				} else {
					colours[[3]byte{red[x], green[x], blue[x]}] = true
				}
			}
			if pixels += width; len(colours) > most {
				return 0, nil
			}
		}
	}
	if len(colours) > handful && repeats < pixels*3/4 {
		return 0, nil
	}
	return len(colours), nil
}
