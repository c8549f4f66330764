package shift

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

const mebibyte = 1 << 20

func indexOf(old []byte, size int) *Index {
	window := NewWindow(int64(size), int64(len(old)))
	for _, request := range window.Slide(0, int64(size)) {
		signatures, _ := SignFile(bytes.NewReader(old), int64(len(old)), &request, make([]byte, mebibyte)) // it cannot fail
		window.Fill(request, signatures)
	}
	return window.Index()
}

// rebuild does the work of both ends, and returns how many literal bytes that takes.
func rebuild(t testing.TB, old, edited []byte) (total int) {
	t.Helper()
	size := int64(len(edited))
	matcher := indexOf(old, len(edited)).NewMatcher(bytes.NewReader(edited), size)
	defer matcher.Close()
	for chunk := range protocol.Chunks(size) {
		content, copies, err := matcher.Match(chunk)
		testtree.Must(t, err)
		if len(copies) == 0 {
			total += protocol.ChunkLength(size, chunk)
			continue
		}
		if !copies.Valid(len(content), int64(len(old))) {
			t.Fatalf("chunk %d has the copies %v", chunk, copies)
		}
		piece, built := protocol.PieceOf(0, size, chunk), make([]byte, len(content))
		testtree.Must(t, copies.Read(built, bytes.NewReader(old)))
		if copies.Hash(piece, slices.Clone(built)) != copies.Hash(piece, content) {
			total += len(content) // a false match
			continue
		}
		literals := make([]byte, len(content)-copies.Length())
		testtree.Must(t, copies.ReadLiterals(literals, bytes.NewReader(edited), chunk))
		copies.PlaceLiterals(built, literals)
		if !bytes.Equal(built, edited[chunk*protocol.ChunkSize:][:len(built)]) {
			t.Fatalf("chunk %d is rebuilt wrongly from %v", chunk, copies)
		}
		total += len(literals)
	}
	return total
}

func TestEditsCostAboutTheirOwnBytes(t *testing.T) {
	text := make([]byte, 3*mebibyte+77)
	sample.Text(text, 1)
	for name, old := range map[string][]byte{
		"random": testtree.Random(3*mebibyte+77, 1),
		"text":   text,
		"zeros":  slices.Concat(make([]byte, 2*mebibyte), testtree.Random(1000, 1), make([]byte, mebibyte)),
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			edited, allowed := slices.Clone(old), 0
			for range 1 + random.IntN(10) {
				// Half of the edits are at a chunk's edge or at an end of the file.
				at := random.IntN(len(edited))
				if random.IntN(2) == 0 {
					at = min(max(random.IntN(5)*mebibyte+random.IntN(5)-2, 0), len(edited))
				}
				added := testtree.Random(random.IntN(1<<random.IntN(18)), random.Uint64())
				edited = slices.Replace(edited, at, min(at+random.IntN(1<<random.IntN(18)), len(edited)), added...)
				allowed += len(added) + 2*blockSize(int64(len(old)))
			}
			// After a long insertion, a run that is shorter than it can be missed.
			if got := rebuild(t, old, edited); got > 2*allowed {
				t.Errorf("%s: %d literal bytes, want about %d", name, got, allowed)
			}
		}
	}
}

func TestOnlyTheDifferenceIsLiteral(t *testing.T) {
	old, fresh := testtree.Random(4*mebibyte+5, 1), testtree.Random(3*mebibyte+1, 2)
	const block = protocol.MinSignedBlockSize
	for name, c := range map[string]struct {
		edited []byte
		most   int
	}{
		"nothing":        {old, 0},
		"a byte first":   {slices.Concat([]byte{1}, old), 1},
		"an append":      {slices.Concat(old, fresh), len(fresh)},
		"much first":     {slices.Concat(fresh, old), len(fresh)},
		"the start cut":  {old[3*mebibyte+3:], block},
		"the end cut":    {old[:mebibyte+3], block},
		"halves swapped": {slices.Concat(old[2*mebibyte+1:], old[:2*mebibyte+1]), 2 * block},
		"everything":     {fresh, len(fresh)},
	} {
		if got := rebuild(t, old, c.edited); got > c.most {
			t.Errorf("%s: %d literal bytes, want at most %d", name, got, c.most)
		}
	}
}

type countedReader struct {
	io.ReaderAt
	count int
}

func (r *countedReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.count += len(dst)
	return r.ReaderAt.ReadAt(dst, offset)
}

func TestLittleIsReadOfAFileThatSharesNothing(t *testing.T) {
	const size = 16 * mebibyte
	file := &countedReader{ReaderAt: bytes.NewReader(testtree.Random(size, 1))}
	matcher := indexOf(testtree.Random(size, 2), size).NewMatcher(file, size)
	for chunk := range protocol.Chunks(size) {
		if _, copies, err := matcher.Match(chunk); err != nil || len(copies) > 0 {
			t.Fatalf("chunk %d has %v, %v", chunk, copies, err)
		}
	}
	if file.count > size/4 {
		t.Errorf("%d bytes were read", file.count)
	}
}

func TestAnUnchangedChunkIsUnmoved(t *testing.T) {
	old := make([]byte, 2*mebibyte+9) // every block matches every other
	matcher := indexOf(old, len(old)).NewMatcher(bytes.NewReader(old), int64(len(old)))
	for chunk := range int64(3) {
		if content, copies, err := matcher.Match(chunk); err != nil || !copies.Unmoved(chunk, len(content)) {
			t.Errorf("chunk %d has %v, %v", chunk, copies, err)
		}
	}
}

func TestWindowIsBoundedAndAsksForEachBlockOnce(t *testing.T) {
	sizes := []int64{MinSize, 48e6, 2e9, 5 << 30, 70 << 30, protocol.MaxFileSize}
	for _, size := range sizes {
		for _, oldSize := range sizes {
			window, next := NewWindow(size, oldSize), int64(0)
			limit := window.MaxBlocks(size)
			for start := int64(0); start < min(size, 4*segmentSize); start += segmentSize {
				for _, request := range window.Slide(start, min(start+segmentSize, size)) {
					if request.First != next || request.Count*request.BlockSize > protocol.MaxSignedBytes {
						t.Fatalf("%d from %d: %+v after block %d", size, oldSize, request, next)
					}
					next += int64(request.Count)
				}
				if held := int64(len(window.signatures)); held > limit || limit > protocol.MaxSignedBlocks || next > window.blocks(oldSize) {
					t.Fatalf("%d from %d: %d blocks of at most %d, up to %d", size, oldSize, held, limit, next)
				}
			}
		}
	}
}

func TestASlidWindowFindsBlocksAtTheirOffsets(t *testing.T) {
	const size = 8 * segmentSize
	window := NewWindow(size, size)
	data := testtree.Random(window.blockSize, 1)
	window.Slide(2*segmentSize, 3*segmentSize)
	request := protocol.Sign{First: 3 * segmentSize / int64(window.blockSize), Count: 1}
	window.Fill(request, sign(nil, data, window.blockSize))
	window.Slide(3*segmentSize, 4*segmentSize)
	_, copies, err := window.Index().NewMatcher(bytes.NewReader(data), int64(len(data))).Match(0)
	if want := (Copies{{Length: len(data), From: 3 * segmentSize}}); err != nil || !slices.Equal(copies, want) {
		t.Errorf("%v, %v; want %v", copies, err, want)
	}
}

func TestImpossibleCopiesAreInvalid(t *testing.T) {
	for _, copies := range []Copies{
		{{At: 0, Length: 0}},
		{{At: 50, Length: 51}},
		{{At: 0, Length: 10, From: 991}},
		{{At: 0, Length: 10}, {At: 9, Length: 10}},
	} {
		if copies.Valid(100, 1000) {
			t.Errorf("%v is valid", copies)
		}
	}
}

// Whatever signatures a peer sends, the copies are possible ones.
func FuzzMatch(f *testing.F) {
	f.Add([]byte("abc"), []byte("xabc"), uint16(3000), uint16(2000))
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 0x80}, []byte{0}, uint16(9000), uint16(9000))
	f.Fuzz(func(t *testing.T, a, b []byte, oldSize, size uint16) {
		fill := func(pattern []byte, size uint16) []byte {
			return bytes.Repeat(append(pattern, 0), int(size)/(len(pattern)+1)+1)
		}
		old := fill(a, oldSize)
		rebuild(t, old, slices.Concat(b, old[len(old)/3:], fill(b, size)))
	})
}

func BenchmarkSign(b *testing.B) {
	data := testtree.Random(mebibyte, 1)
	b.SetBytes(mebibyte)
	for signatures := sign(nil, data, 16<<10); b.Loop(); {
		sign(signatures[:0], data, 16<<10)
	}
}

func BenchmarkMatch(b *testing.B) {
	old := testtree.Random(256*mebibyte, 1)
	for name, edited := range map[string][]byte{"shifted": old[5:], "different": testtree.Random(len(old), 2)} {
		b.Run(name, func(b *testing.B) {
			index := indexOf(old, len(edited))
			b.SetBytes(protocol.MaxCheckChunks * mebibyte)
			for b.Loop() {
				matcher := index.NewMatcher(bytes.NewReader(edited), int64(len(edited)))
				for chunk := range int64(protocol.MaxCheckChunks) {
					_, _, err := matcher.Match(chunk)
					testtree.Must(b, err)
				}
				matcher.Close()
			}
		})
	}
}
