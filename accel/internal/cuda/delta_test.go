package cuda

import (
	"fmt"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

func BenchmarkDeltaKernels(b *testing.B) {
	for _, deviation := range []float64{2e-6, 1.5e-5, 0.1} {
		b.Run(fmt.Sprint(deviation), func(b *testing.B) {
			base, content := sample.Step("BF16", protocol.ChunkSize/2, deviation, 1)
			reportKernels(b, deltaPacking, func(_ int, f *protocol.Frame) {
				copy(f.Content, content)
				copy(f.Base, base)
				f.Codec, f.Extents = protocol.Huffman, []protocol.Extent{{Length: len(content), DType: "BF16"}}
			})
		})
	}
}
