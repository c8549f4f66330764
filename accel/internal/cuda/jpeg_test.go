package cuda

import (
	"slices"
	"testing"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/protocol"
)

// A kernel's time includes the host's step before it, if there is one.
func BenchmarkJPEGKernels(b *testing.B) {
	gputest.Require(b)
	run := func(name string, sample []byte, hints ...jpegpack.Hint) {
		b.Run(name, func(b *testing.B) {
			reportKernels(b, jpegPacking, func(i int, f *protocol.Frame) {
				f.Codec, f.Hints = protocol.JPEG, hints
				FillChunk(f.Content, sample, i)
			})
		})
	}
	run("tiles", slices.Concat(jpegtest.Files(120, 256, jpeg.YCbCr420, 85)...))
	image := jpegtest.File(2560, 2560, jpeg.YCbCr420, 85, 1)
	header, size := jpeg.AppendHeader(nil, image)
	run("image", image[size:len(image)-2], jpegpack.Hint{Scan: header})
}
