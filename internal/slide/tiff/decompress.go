package tiff

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"golang.org/x/image/tiff/lzw"

	"github.com/warp/warp/internal/planar"
)

type decompressor func(data []byte) (io.Reader, error)

var decompressors = map[int]decompressor{
	uncompressed: func(data []byte) (io.Reader, error) { return bytes.NewReader(data), nil },
	lzwCoded:     func(data []byte) (io.Reader, error) { return lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8), nil },
	packBits:     func(data []byte) (io.Reader, error) { return &runReader{data: data}, nil },
	deflated:     inflate,
	oldDeflated:  inflate,
}

func inflate(data []byte) (io.Reader, error) { return zlib.NewReader(bytes.NewReader(data)) }

// decoder returns a raster's Decode. With differenced, each sample is stored less the one to its left.
func decoder(decompress decompressor, samples int, differenced bool) func([]byte, planar.Image) error {
	return func(data []byte, into planar.Image) error {
		rows, err := decompress(data)
		if err != nil {
			return err
		}
		row := make([]byte, samples*into.Width)
		for y := range into.Height {
			if _, err := io.ReadFull(rows, row); err != nil {
				return fmt.Errorf("damaged pixel data: %w", err)
			}
			for i := samples; differenced && i < len(row); i++ {
				row[i] += row[i-samples]
			}
			for i := 3; samples == 4 && i < len(row); i += 4 {
				if row[i] != 255 {
					return errors.New("it has transparent pixels, or a fourth channel")
				}
			}
			into.Sub(0, y, into.Width, 1).SetInterleaved(row, len(row), samples)
		}
		return nil
	}
}

// A runReader expands PackBits.
type runReader struct{ data, run []byte }

func (r *runReader) Read(into []byte) (int, error) {
	for len(r.run) == 0 {
		if len(r.data) < 2 {
			return 0, io.EOF
		}
		switch n := int(int8(r.data[0])); {
		case n >= 0:
			end := min(n+2, len(r.data))
			r.run, r.data = r.data[1:end], r.data[end:]
		case n == -128:
			r.data = r.data[1:]
		default:
			r.run, r.data = bytes.Repeat(r.data[1:2], 1-n), r.data[2:]
		}
	}
	n := copy(into, r.run)
	r.run = r.run[n:]
	return n, nil
}
