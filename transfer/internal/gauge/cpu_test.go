package gauge

import (
	"bytes"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

func TestCodecSuitsTheContentAndTheEngine(t *testing.T) {
	weights, text := make([]byte, 200_000), make([]byte, 200_000)
	sample.Weights(weights, 1)
	sample.Text(text, 1)
	for name, c := range map[string]struct {
		content  []byte
		cpu, gpu protocol.Codec
	}{
		"weights": {weights, protocol.Huffman, protocol.Huffman},
		"text":    {text, protocol.Huffman, protocol.Zstd},
		"copies":  {bytes.Repeat(text[:100], 2000), protocol.LZ4, protocol.LZ4},
	} {
		if cpu, gpu := Codec(c.content, false), Codec(c.content, true); cpu != c.cpu || gpu != c.gpu {
			t.Errorf("%s: got %v, and %v with a GPU; want %v and %v", name, cpu, gpu, c.cpu, c.gpu)
		}
	}
}
