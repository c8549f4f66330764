package splice

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestAFileReadsAsItsPartsWereAdded(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 0)), make([]byte, 200)
	for i := range source {
		source[i] = byte(random.IntN(4))
	}
	for range 100 {
		f, want, offset := New(bytes.NewReader(source)), []byte{}, 0
		for range random.IntN(9) {
			if random.IntN(2) == 0 || offset > 150 { // otherwise it follows on from the last range
				offset = random.IntN(150)
			}
			part := bytes.Clone(source[offset:][:random.IntN(50)])
			switch random.IntN(3) {
			case 0:
				f.Append(part)
			case 1:
				f.Copy(int64(offset), int64(len(part)))
			default:
				copy(part, bytes.ReplaceAll(part, []byte{3}, []byte{0}))
				if err := f.CopyErased(int64(offset), int64(len(part)), func(data []byte) error { copy(data, part); return nil }); err != nil {
					t.Fatal(err)
				}
			}
			want, offset = append(want, part...), offset+len(part)
		}
		if err := iotest.TestReader(io.NewSectionReader(f, 0, f.Size()), want); err != nil {
			t.Fatal(err)
		}
	}
}
