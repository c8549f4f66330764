package main

import (
	"os"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
)

// distinctTiles fill several frames, so that none holds a tile twice and repeating them saves nothing.
const distinctTiles = 400

// writeSlide writes at least size bytes of JPEG tiles of generated tissue, as DICOM's pixel data.
func writeSlide(size, seed uint64, path string) error {
	var tiles [][]byte
	for i, total := 0, uint64(0); total < size; i++ {
		if i < distinctTiles {
			tiles = append(tiles, jpegtest.File(256, 256, jpeg.YCbCr420, 85, seed<<32+uint64(i)))
		} else {
			tiles = append(tiles, tiles[i-distinctTiles])
		}
		total += uint64(len(tiles[i]))
	}
	return os.WriteFile(path, jpegtest.DICOM(tiles, 1<<30), 0o666)
}
