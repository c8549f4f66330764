package store

import (
	"bytes"
	"os"
	"testing"

	"github.com/warp/warp/internal/protocol"
	"github.com/warp/warp/internal/testtree"
)

func TestMappedWriteSucceedsOrSaysThatItFailed(t *testing.T) {
	page := os.Getpagesize()
	path := testtree.Write(t, t.TempDir(), "file", make([]byte, 3*page+5))
	file, err := os.OpenFile(path, writeFlags, 0)
	testtree.Must(t, err)
	defer file.Close()
	p := &partial{file: file, dir: &Dir{volume: new(volume)}, offer: &protocol.Offer{Size: int64(5 * page)}}
	data := testtree.Random(page+5, 1)
	if !p.writeMapped(data, int64(2*page)) {
		t.Skip("this kernel cannot populate a mapping")
	}
	// A page past the end of the file faults just as one on a full disk does.
	if p.writeMapped(data, int64(3*page)) || p.writeMapped(data, int64(4*page)) {
		t.Error("a write that faults reports success")
	}
	p.mapping.close()
	if got, _ := os.ReadFile(path); !bytes.HasPrefix(got[2*page:], data) {
		t.Error("the data differs")
	}
}
