package accel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// Offsets in the plaintext of a JPEG packing with one piece.
const (
	atRestLength     = 32
	atCompressedRest = 36
	atRest           = 40
)

func TestJPEGFrames(t *testing.T) {
	image, tiles := jpegtest.File(512, 256, jpeg.YCbCr420, 90, 1), jpegtest.Files(12, 64, jpeg.RGB, 90)
	header, _ := jpeg.AppendHeader(nil, image)
	cut := whole(protocol.JPEG, image[5000:len(image)-5000])
	cut.Hints = []jpegpack.Hint{{Scan: header}}
	files := protocol.Frame{Codec: protocol.JPEG}
	for i, tile := range tiles {
		files.Content = append(append(files.Content, make([]byte, -len(files.Content)&15)...), tile...)
		files.Pieces = append(files.Pieces, protocol.Piece{Entry: uint64(i), Length: len(tile), Whole: true})
	}
	eachEngine(t, func(t *testing.T, e engine) {
		for name, c := range map[string]struct {
			frame protocol.Frame
			most  float64
		}{
			"one image":            {whole(protocol.JPEG, image), 0.9},
			"small images":         {whole(protocol.JPEG, jpegtest.DICOM(tiles, 1<<20)), 0.9},
			"small files":          {files, 0.9},
			"the middle of a scan": {cut, 0.9},
			"an image in text":     {whole(protocol.JPEG, slices.Concat(generate(sample.Text, 40_000), image)), 0.7},
			"copies of an image":   {whole(protocol.JPEG, bytes.Repeat(image, 8)), 0.14},
		} {
			f, err := e.roundTrip(c.frame)
			if err != nil || float64(len(f.Sealed)) > c.most*float64(len(f.Content)) {
				t.Errorf("%s: %d bytes are sealed as %d; %v", name, len(f.Content), len(f.Sealed), err)
			}
		}
		var frames []protocol.Frame
		for size := 0; size < len(tiles[0]); size += 37 {
			frames = append(frames, whole(protocol.JPEG, tiles[0][:size]))
		}
		for _, fill := range kinds {
			frames = append(frames, whole(protocol.JPEG, generate(fill, 70_000)))
		}
		e.roundTrips(append(frames, whole(protocol.JPEG, append(bytes.Clone(image), generate(sample.Random, protocol.ChunkSize-len(image))...))))
	})
}

func TestMalformedJPEGFramesAreRefused(t *testing.T) {
	image, text := jpegtest.File(128, 128, jpeg.YCbCr420, 90, 1), generate(sample.Text, 3000)
	frames := map[string][]byte{}
	add := func(name string, content []byte, change int, places ...int) {
		plaintext := plaintextOf(protocol.JPEG, content)
		for _, at := range places {
			binary.LittleEndian.PutUint32(plaintext[at:], binary.LittleEndian.Uint32(plaintext[at:])+uint32(change))
		}
		frames[name] = encipher(plaintext, 0)
	}
	add("longer content", image, 1, 0, atPieceLength)
	add("shorter content", image, -1, 0, atPieceLength)
	add("longer content without coefficients", text, 1, 0, atPieceLength)
	add("a rest over the limit", image, protocol.ChunkSize, atRestLength)
	add("a longer rest", image, 1, atRestLength)
	add("a rest past the end", image, 1<<31-1, atCompressedRest)
	add("a cut rest", image, -1, atCompressedRest)
	add("a rest that is not zstd", image, 1, atRest)
	add("a changed word", image, 1, atRest+2000)
	short := plaintextOf(protocol.JPEG, image)[:atRestLength+16]
	binary.LittleEndian.PutUint32(short[atPacking+4:], 7)
	frames["no header"] = encipher(short, 0)
	forged := encipher(plaintextOf(protocol.JPEG, image), 0)
	forged[len(forged)/2]++
	eachEngine(t, func(_ *testing.T, e engine) {
		e.expectRefusals(protocol.ErrMalformed, frames)
		e.expectRefusals(protocol.ErrForged, map[string][]byte{"a changed byte": forged})
	})
}

func TestEnginesAgreeOnMutatedJPEGFrames(t *testing.T) {
	plaintext := plaintextOf(protocol.JPEG, jpegtest.File(128, 64, jpeg.YCbCr420, 95, 1))
	eachEngine(t, func(t *testing.T, e engine) {
		count := mutations()
		var refused atomic.Int64
		e.each(count, func(i int) error {
			sealed := encipher(mutate(plaintext, rand.New(rand.NewPCG(uint64(i), 0))), uint64(i))
			want, wantErr := referenceOpen(sealed)
			got, err := e.open(sealed)
			if wantErr != nil && errors.Is(err, protocol.ErrMalformed) {
				refused.Add(1)
			} else if err := errors.Join(err, wantErr, same(got, want)); err != nil {
				return fmt.Errorf("mutation %d: %w", i, err)
			}
			return nil
		})
		if int(refused.Load()) < count/4 {
			t.Errorf("only %d of %d were refused", refused.Load(), count)
		}
	})
}
