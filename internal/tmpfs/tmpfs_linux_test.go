package tmpfs

import (
	"bytes"
	"os"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestWriteSucceedsOrSaysThatItFailed(t *testing.T) {
	page := os.Getpagesize()
	path := testtree.Write(t, t.TempDir(), "file", make([]byte, 3*page+5))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	testtree.Must(t, err)
	defer file.Close()
	m := Map(file, 0, int64(5*page))
	defer m.Close()
	data := testtree.Random(page+5, 1)
	if !m.Write(int64(2*page), data) {
		t.Skip("this kernel cannot populate a mapping")
	}
	// A page past the end of the file faults just as one on a full disk does.
	if m.Write(int64(3*page), data) || m.Write(int64(4*page), data) {
		t.Error("a write that faults reports success")
	}
	growing := NewGrowing(file)
	defer growing.Close()
	if growing.Grow(int64(4*page + 10)); !growing.Write(int64(3*page+5), data[:7], data[7:]) {
		t.Error("a write that extends the file, off a page boundary, fails")
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got[2*page:4*page+10], bytes.Repeat(data, 2)) {
		t.Error("the data differs")
	}
}
