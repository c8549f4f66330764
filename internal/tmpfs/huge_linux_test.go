package tmpfs

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/testtree"
)

const chunk = 1 << 20

func inMemory(tb testing.TB, size int64) *os.File {
	file, err := os.CreateTemp("/dev/shm", "warp-test-")
	if err != nil {
		tb.Skip(err)
	}
	tb.Cleanup(func() { file.Close() })
	if os.Remove(file.Name()) != nil || !Holds(file) || file.Truncate(size) != nil {
		tb.Skip("/dev/shm is no usable tmpfs")
	}
	return file
}

func TestHugePagesChangeNoContentAndNoSize(t *testing.T) {
	want := testtree.Random(stretch+5, 1)
	file := inMemory(t, int64(len(want)))
	var all errgroup.Group
	for offset := 0; offset < len(want); offset += chunk {
		all.Go(func() error {
			collapse(file, 0, stretch+2*hugePage) // which may fail, and reaches past the end as after a truncation
			_, err := file.WriteAt(want[offset:min(offset+chunk, len(want))], int64(offset))
			return err
		})
	}
	testtree.Must(t, all.Wait())
	collapse(file, 0, stretch)
	got := make([]byte, len(want)+1)
	if n, _ := file.ReadAt(got, 0); !bytes.Equal(got[:n], want) {
		t.Errorf("the file has %d other bytes than the %d written", n, len(want))
	}
}

func TestHugePagesThatHaveNotPaidAreLeftAloneForAWhile(t *testing.T) {
	file := inMemory(t, ahead+hugePage)
	var h HugePages
	h.saved.Store(-int64(smallPages))
	for range smallPages / retryCredit {
		h.Prepare(file, 0, ahead+hugePage)
	}
	if saved := h.saved.Load(); saved != 0 {
		t.Errorf("%d ns are saved or spent while huge pages should rest", saved)
	}
	if h.Prepare(file, 0, ahead+hugePage); h.saved.Load() == int64(retryCredit) {
		t.Error("huge pages were not tried again")
	}
}

// BenchmarkFill writes 1 GiB, after a first round in which a hypervisor supplies the memory.
func BenchmarkFill(b *testing.B) {
	const size = 1 << 30
	for name, huge := range map[string]bool{"small": false, "huge": true} {
		b.Run(name, func(b *testing.B) {
			file, data := inMemory(b, size), make([]byte, chunk)
			fill := func() {
				for offset := int64(0); offset < size; offset += chunk {
					if huge && offset%stretch == 0 && offset+ahead < size {
						collapse(file, offset+ahead, stretch)
					}
					if _, err := file.WriteAt(data, offset); err != nil {
						b.Fatal(err)
					}
				}
			}
			fill()
			for b.SetBytes(size); b.Loop(); fill() {
				b.StopTimer()
				if err := errors.Join(file.Truncate(0), file.Truncate(size)); err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
			}
		})
	}
}
