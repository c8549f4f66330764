package cuda

import (
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func BenchmarkZstd(b *testing.B) {
	source := testtree.GoSource(b, 8)
	b.Run("warp", func(b *testing.B) {
		m := startMeter(b)
		b.ReportMetric(m.load(source, protocol.Zstd), "size")
		m.report(b, "encode", m.stageRate(m.packingModule, largeBatch, encodeZstd))
		m.report(b, "encode16", m.stageRate(m.packingModule, smallBatch, encodeZstd))
		m.reopen()
		m.report(b, "decode", m.stageRate(m.packingModule, largeBatch, decodeZstd))
		m.report(b, "decode16", m.stageRate(m.packingModule, smallBatch, decodeZstd))
	})
	b.Run("nvcomp", func(b *testing.B) { runPeer(b, source, "zstd") })
	b.Run("kernels", func(b *testing.B) {
		reportKernels(b, zstdPacking, func(i int, f *protocol.Frame) {
			f.Codec = protocol.Zstd
			FillChunk(f.Content, source, i)
		})
	})
}
