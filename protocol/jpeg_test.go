package protocol

import (
	"slices"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
)

func FuzzJPEG(f *testing.F) {
	var c jpegCoder
	for _, content := range [][]byte{jpegtest.File(64, 64, jpeg.RGB, 95, 1), make([]byte, 100)} {
		data := make([]byte, len(content))
		f.Add(uint32(len(content)), data[:c.pack(data, &Frame{Content: content})])
	}
	fuzzOpen(f, func(length uint32, data []byte) []byte {
		return slices.Concat(fields(length, 1, packingJPEG, uint32(len(data))), fields(9, 0, 0, 1<<31|length), junkPadded(data))
	})
}
