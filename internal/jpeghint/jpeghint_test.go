package jpeghint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

type countingReader struct {
	*bytes.Reader
	bytes int
}

func (r *countingReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.bytes += len(dst)
	return r.Reader.ReadAt(dst, offset)
}

// visit gives use each chunk of a file with its hints, in random order as workers would, and
// returns how many bytes the finder read.
func visit(file []byte, chunkSize int, use func(chunk []byte, hints []jpegpack.Hint)) int {
	var f Finder
	r, chunks := &countingReader{Reader: bytes.NewReader(file)}, slices.Collect(slices.Chunk(file, chunkSize))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(chunks)) {
		use(chunks[i], f.Append(nil, Chunk{File: r, Size: int64(len(file)), Offset: int64(i * chunkSize), Data: chunks[i]}, 0))
	}
	return r.bytes
}

func TestEveryChunkGetsWhatItNeeds(t *testing.T) {
	var files [][]byte // each with other tables
	for i := range 3 {
		files = append(files, jpegtest.File(512, 256, jpeg.Colour(1+i), 85+5*i, 1))
	}
	thumbnail := jpegtest.File(16, 16, jpeg.Grey, 50, 1)
	metadata := slices.Concat([]byte{0xff, 0xe1, 0xff, 0xff}, thumbnail, make([]byte, 0xffff-2-len(thumbnail)))
	for name, c := range map[string]struct {
		content []byte
		images  [][]byte
	}{
		"plain":              {files[2], files[2:]},
		"with metadata":      {slices.Concat(files[2][:2], metadata, metadata, files[2][2:]), files[2:]},
		"tar":                {jpegtest.Tar(files), files},
		"DICOM":              {jpegtest.DICOM(files, 1<<30), files},
		"TIFF":               {jpegtest.TIFF{Order: binary.LittleEndian}.With(files), files},
		"TIFF of one page":   {jpegtest.TIFF{Order: binary.BigEndian, WithStrips: true}.With(files[2:]), files[2:]},
		"BigTIFF":            {jpegtest.TIFF{Order: binary.LittleEndian, Big: true, WithStrips: true}.With(files), files},
		"big-endian BigTIFF": {jpegtest.TIFF{Order: binary.BigEndian, Big: true}.With(files), files},
	} {
		want := jpegpack.Covered(slices.Concat(c.images...), nil)
		for _, chunkSize := range []int{15_000, 41_000, 1 << 20} {
			var coder jpegpack.Coder
			covered, left, packed := 0, 0, make([]byte, chunkSize)
			visit(c.content, chunkSize, func(chunk []byte, hints []jpegpack.Hint) {
				covered += jpegpack.Covered(chunk, hints)
				rest, _, _ := new(jpegpack.RestCoder).Read(packed[:coder.Pack(packed, chunk, hints)])
				if left += len(rest); len(rest) == 0 {
					left += len(chunk)
				}
			})
			if covered < want*99/100 || left > len(c.content)-want*9/10 {
				t.Errorf("%s in chunks of %d: found %d of %d bytes, and left %d of %d", name, chunkSize, covered, want, left, len(c.content))
			}
		}
	}
}

func TestAHeaderCutByAChunk(t *testing.T) {
	file := jpegtest.File(128, 128, jpeg.YCbCr420, 90, 1)
	_, size := jpeg.AppendHeader(nil, file)
	for offset := 1; offset < size+3; offset++ {
		c := Chunk{File: bytes.NewReader(file), Size: int64(len(file)), Offset: int64(offset), Data: file[offset:]}
		if got, want := jpegpack.Covered(c.Data, new(Finder).Append(nil, c, 0)), len(file)-2-max(size, offset); got < want {
			t.Errorf("from byte %d: found %d bytes, want %d", offset, got, want)
		}
	}
}

func TestAStreamFollowsItsImages(t *testing.T) {
	const chunkSize = 5000
	files := jpegtest.Files(4, 384, jpeg.YCbCr420, 90)
	archive, want := jpegtest.Tar(files), jpegpack.Covered(slices.Concat(files...), nil)
	// Leaving chunks out loses the rest of that image.
	for leftOut, least := range map[int]int{0: want, 4: want - len(files[0])} {
		var s Stream
		covered := 0
		for i, chunk := range slices.Collect(slices.Chunk(archive, chunkSize)) {
			if i == 0 || i > leftOut {
				covered += jpegpack.Covered(chunk, s.Hints(chunk, int64(i*chunkSize)))
			}
		}
		if covered < least-10 {
			t.Errorf("without %d chunks: found %d bytes, want %d", leftOut, covered, least)
		}
	}
}

func TestLittleIsReadTwice(t *testing.T) {
	text, weights := make([]byte, 4<<20), make([]byte, 4<<20)
	sample.Text(text, 1)
	sample.Weights(weights, 1)
	ignore := func([]byte, []jpegpack.Hint) {}
	for name, file := range map[string][]byte{"text": text, "weights": weights, "random": testtree.Random(4<<20, 1)} {
		if read := visit(file, 1<<18, ignore); read > len(file)/20 {
			t.Errorf("%s: read %d bytes", name, read)
		}
	}
	if file := jpegtest.File(1024, 512, jpeg.RGB, 95, 1); visit(file, 10_000, ignore) > 2*len(file) {
		t.Error("a large image is read again for each chunk")
	}
}

type brokenFile struct{}

func (brokenFile) ReadAt([]byte, int64) (int, error) { return 0, errors.New("broken") }

func TestAFileThatCannotBeReadGetsNoHints(t *testing.T) {
	file := jpegtest.File(128, 128, jpeg.YCbCr420, 90, 1)
	hints := new(Finder).Append(nil, Chunk{File: brokenFile{}, Size: int64(len(file)), Offset: 1000, Data: file[1000:]}, 0)
	if slices.ContainsFunc(hints, func(h jpegpack.Hint) bool { return len(h.Tables)+len(h.Scan) > 0 }) {
		t.Errorf("got %v", hints)
	}
}

func FuzzHints(f *testing.F) {
	files := [][]byte{jpegtest.File(16, 16, jpeg.Grey, 50, 1), jpegtest.File(16, 16, jpeg.RGB, 90, 1)}
	f.Add(jpegtest.TIFF{Order: binary.LittleEndian}.With(files), uint8(100))
	f.Add(jpegtest.TIFF{Order: binary.BigEndian, Big: true}.With(files), uint8(200))
	f.Add(jpegtest.DICOM(files, 100), uint8(50))
	f.Fuzz(func(t *testing.T, file []byte, chunkSize uint8) {
		visit(file, 16+int(chunkSize), func(chunk []byte, hints []jpegpack.Hint) {
			inOrder := slices.IsSortedFunc(hints, func(a, b jpegpack.Hint) int { return a.Offset - b.Offset })
			if !inOrder || hints[0].Offset != 0 || hints[len(hints)-1].Offset >= len(chunk) {
				t.Fatalf("hints for %d bytes: %v", len(chunk), hints)
			}
		})
	})
}
