package tmpfs

import (
	"bytes"
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/testtree"
)

func TestAGrowingFileKeepsWritesThatRunBesideHugePages(t *testing.T) {
	fd, err := unix.MemfdCreate("growing", 0)
	testtree.Must(t, err)
	file := os.NewFile(uintptr(fd), "growing")
	defer file.Close()
	growing := NewGrowing(file)
	defer growing.Close()
	if growing.Grow(1); !growing.Write(0, []byte{0}) {
		t.Skip("this kernel cannot populate a mapping")
	}
	const size = 3<<20 + 5
	data := testtree.Random(32*size, 1)
	var writes sync.WaitGroup
	for offset := int64(0); offset < int64(len(data)); offset += size {
		growing.Grow(offset + size)
		writes.Go(func() {
			if !growing.Write(offset, data[offset:][:size]) {
				t.Errorf("the write at %d fails", offset)
			}
		})
	}
	writes.Wait()
	got := make([]byte, len(data))
	if _, err := file.ReadAt(got, 0); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the data differs: %v", err)
	}
}
