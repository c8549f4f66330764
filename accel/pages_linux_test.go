package accel

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// weightsFile returns a file of three chunks, opened for reading only, and its content.
func weightsFile(t *testing.T) (*os.File, []byte) {
	path, content := filepath.Join(t.TempDir(), "weights"), make([]byte, 3*protocol.ChunkSize)
	sample.Weights(content, 1)
	testtree.Must(t, os.WriteFile(path, content, 0o644))
	file, err := os.Open(path)
	testtree.Must(t, err)
	t.Cleanup(func() { file.Close() })
	return file, content
}

// sealPage returns what a chunk of the pages opens to, or nil if it was not sealed.
func (e engine) sealPage(pages *Pages, index int, codec protocol.Codec) []byte {
	buffer, err := e.Buffer(e.t.Context())
	testtree.Must(e.t, err)
	defer e.Release(buffer)
	f := protocol.Frame{Codec: codec, Pieces: []protocol.Piece{{Length: protocol.ChunkSize}}, Sealed: buffer}
	sealed := pages.Seal(e.sealer, &f, index)
	if f.Content != nil {
		e.t.Error("the frame still refers to the pages")
	}
	if !sealed {
		return nil
	}
	opened, err := referenceOpen(f.Sealed)
	testtree.Must(e.t, err)
	return opened.Content
}

func TestPinnedPagesOutliveTheirFile(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	file, content := weightsFile(t)
	pages := e.PinPages(file, protocol.ChunkSize, 2)
	if pages == nil {
		t.Fatal("the pages were not pinned")
	}
	defer pages.Close()
	if !bytes.Equal(e.sealPage(pages, 0, protocol.Huffman), content[protocol.ChunkSize:][:protocol.ChunkSize]) {
		t.Error("the first chunk differs")
	}
	testtree.Must(t, os.Truncate(file.Name(), 0))
	if !bytes.Equal(e.sealPage(pages, 1, protocol.LZ4), content[2*protocol.ChunkSize:]) {
		t.Error("a chunk that the file has lost differs")
	}
	if e.sealPage(pages, 1, protocol.JPEG) != nil {
		t.Error("a codec that needs the CPU took the pages")
	}
	// memcheck, which runs the short suite, counts the driver's refusal as an error.
	if !testing.Short() && e.PinPages(file, 0, 1) != nil {
		t.Error("pages beyond the file's end were pinned")
	}
}

func TestPagesAreDeclinedOnceTheGPUIsGivenBack(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	file, _ := weightsFile(t)
	pages := e.PinPages(file, 0, 1)
	if pages == nil {
		t.Fatal("the pages were not pinned")
	}
	e.releaseGPU()
	if e.sealPage(pages, 0, protocol.None) != nil || e.PinPages(file, 0, 1) != nil {
		t.Error("the pages were used without a GPU")
	}
	pages.Close()
}

func TestTheCPUEnginePinsNoPages(t *testing.T) {
	if file, _ := weightsFile(t); startEngine(t, Options{Mode: CPU}).PinPages(file, 0, 1) != nil {
		t.Error("pages were pinned")
	}
}
