package transfer

import (
	"archive/zip"
	"bytes"
	"os"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// The archive is a destination as version 1 left it, three chunks into a file of
// six. Every later release must resume from it.
func TestStateOfVersionOneResumes(t *testing.T) {
	var content []byte
	for _, letter := range []byte("abcdef") {
		content = append(content, bytes.Repeat([]byte{letter}, mebibyte)...)
	}
	source, out := testtree.Write(t, t.TempDir(), "file", content), t.TempDir()
	archive, err := zip.OpenReader("testdata/v1/interrupted.zip")
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(out, archive))

	received := newTrial(t).expect(t, nil, out, source)
	testtree.Same(t, source, out+"/file")
	if names := listing(t, out); received.ReusedBytes != 3*mebibyte || len(names) != 1 {
		t.Errorf("%d bytes were reused, and the destination holds %q", received.ReusedBytes, names)
	}
}
