package slide

import (
	"io"
	"testing"

	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/testtree"
)

// BenchmarkReferenceSlide times each version of the bundle on the CPU, both ways.
func BenchmarkReferenceSlide(b *testing.B) {
	path := testtree.RealPath(b, "slides/CMU-1-Small-Region.svs")
	for name, version := range map[string]pyramid.Version{"v1": pyramid.Version1, "v2": pyramid.Version2} {
		source := open(b, path, nil)
		if version == pyramid.Version1 {
			source.UseVersion1()
		}
		bundle, _ := encode(b, source, onCPU)
		b.Run("encode/"+name, func(b *testing.B) {
			for b.Loop() {
				must(source.Encode(b.Context(), io.Discard, onCPU, Extras{}))
			}
		})
		b.Run("rebuild/"+name, func(b *testing.B) {
			for b.Loop() {
				rebuild(b, bundle, onCPU)
			}
		})
	}
}
