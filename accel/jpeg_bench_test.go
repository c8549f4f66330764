package accel

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/protocol"
)

// BenchmarkJPEG is BenchmarkHostToHost for the JPEG packing. No sample repeats within a frame.
func BenchmarkJPEG(b *testing.B) {
	gputest.Require(b)
	p, err := Start(Options{Mode: GPU})
	if err != nil {
		b.Fatal(err)
	}
	defer p.Close()
	run := func(name string, sample []byte, hints ...jpegpack.Hint) {
		b.Run(name, func(b *testing.B) {
			seal, sealErr := p.sealRate(sample, protocol.JPEG, hints...)
			open, openErr := p.openRate(sample, protocol.JPEG, hints...)
			if err := errors.Join(sealErr, openErr); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seal/1e9, "seal-GB/s")
			b.ReportMetric(open/1e9, "open-GB/s")
		})
	}
	run("tiles-420-q70", slices.Concat(jpegtest.Files(200, 256, jpeg.YCbCr420, 70)...))
	run("tiles-444-q90", slices.Concat(jpegtest.Files(80, 256, jpeg.YCbCr444, 90)...))
	image := jpegtest.File(2560, 2560, jpeg.YCbCr420, 85, 1)
	header, size := jpeg.AppendHeader(nil, image)
	run("image-420-q85", image[size:len(image)-2], jpegpack.Hint{Scan: header})
	if slide, err := os.ReadFile(filepath.Join(os.Getenv("WARP_TESTDATA"), "slides/CMU-1-Small-Region.svs")); err == nil {
		first := jpegChunks(slide)[0]
		run("CMU-1", first.Content, first.Hints...)
	}
}
