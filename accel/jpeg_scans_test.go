package accel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpeghint"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// The GPU finds its spans in another way than the CPU, so these tests hold it to the CPU's results.

// literals returns how many bytes a frame of one piece sends without the model.
func literals(f protocol.Frame) int {
	plaintext := decipher(f.Sealed)
	if plaintext[atPacking] == 0 {
		return len(f.Content)
	}
	return int(binary.LittleEndian.Uint32(plaintext[atRestLength:]))
}

// likeCPU checks the round trips, and that the engine leaves at most slack more literals than the CPU,
// and makes at most share of its size.
func (e engine) likeCPU(frames map[string]protocol.Frame, slack int, share float64) {
	names := slices.Collect(maps.Keys(frames))
	e.each(len(names), func(i int) error {
		got, err := e.roundTrip(frames[names[i]])
		if err != nil {
			return fmt.Errorf("%s: %w", names[i], err)
		}
		want := referenceSeal(frames[names[i]])
		if literals(got) > min(literals(want)+slack, len(got.Content)*2/3) || float64(len(got.Sealed)) > share*float64(len(want.Sealed)) {
			return fmt.Errorf("%s: %d bytes with %d literals, where the CPU makes %d with %d",
				names[i], len(got.Sealed), literals(got), len(want.Sealed), literals(want))
		}
		return nil
	})
}

// noisyShare allows for the luck of the model's sample, on random coefficients.
const noisyShare = 1.2

func patterns() map[string]jpegtest.Pattern {
	list := map[string]jpegtest.Pattern{}
	for i, sampling := range []string{"\x11", "\x11\x11\x11", "\x22\x11\x11", "\x21\x11\x11", "\x42\x11\x11", "\x11\x11\x11\x11", "\x22\x21"} {
		for j, restart := range []int{0, 1, 7, 150} {
			p := jpegtest.Pattern{Sampling: []byte(sampling), OneTable: (i+j)%2 == 0, Across: 25, Down: 16, Restart: restart, Detail: 8, Bits: 10, Seed: uint64(i)}
			if !testing.Short() || j == i%4 {
				list[fmt.Sprintf("%+v", p)] = p
			}
		}
	}
	return list
}

func TestGPUPacksEveryJPEGLayout(t *testing.T) {
	e, frames := startEngine(t, Options{Mode: GPU}), map[string]protocol.Frame{}
	for name, p := range patterns() {
		frames[name] = whole(protocol.JPEG, p.File())
	}
	frames["blocks that outgrow a round"] = whole(protocol.JPEG, jpegtest.Pattern{Sampling: []byte{0x11}, Across: 40, Down: 30, Restart: 333, Detail: 200, Bits: 10}.File())
	// Codes that repeat may never fall into step, so that each share must wait for the one before.
	blank := jpegtest.Pattern{Sampling: []byte{0x22, 0x11, 0x11}, Across: 40, Down: 30}.File()
	frames["a blank image"] = whole(protocol.JPEG, append(blank, jpegtest.File(256, 256, jpeg.RGB, 90, 1)...))
	if !testing.Short() {
		frames["several groups"] = whole(protocol.JPEG, jpegtest.Pattern{Sampling: []byte{0x22, 0x11, 0x11}, Across: 200, Down: 120, Restart: 200, Detail: 1, Bits: 10}.File())
	}
	e.likeCPU(frames, 16, noisyShare)
}

func TestGPUPacksTheSoundPartsOfAJPEGScan(t *testing.T) {
	e, frames, random := startEngine(t, Options{Mode: GPU}), map[string]protocol.Frame{}, rand.New(rand.NewPCG(1, 1))
	list := patterns()
	for _, name := range slices.Sorted(maps.Keys(list)) {
		file := list[name].File()
		header, size := jpeg.AppendHeader(nil, file)
		cut := whole(protocol.JPEG, file[size+random.IntN(len(file)/8):len(file)-random.IntN(len(file)/8)])
		cut.Hints = []jpegpack.Hint{{Scan: header}}
		frames["the middle of "+name] = cut
	}
	file := jpegtest.File(512, 256, jpeg.YCbCr444, 90, 1)
	middle, last := len(file)/2, len(file)-3
	for name, content := range map[string][]byte{
		"other padding":   slices.Concat(file[:last], []byte{file[last] &^ 1}, file[last+1:]),
		"ending in 0xff":  append(file[:middle:middle], 0xff),
		"bytes put in":    slices.Concat(file[:middle], []byte("\x00\x00\x00\xff\x00\xff\x00\xff\x00"), file[middle:]),
		"bytes left out":  slices.Concat(file[:middle], file[middle+100:]),
		"stray restarts":  slices.Concat(file[:middle], []byte("\xff\xd5\xff\xd6"), file[middle:]),
		"a wrong restart": bytes.Replace(jpegtest.Pattern{Sampling: []byte{0x11}, Across: 50, Down: 40, Restart: 9, Detail: 8, Bits: 10}.File(), []byte{0xff, 0xd3}, []byte{0xff, 0xd4}, 2),
	} {
		frames[name] = whole(protocol.JPEG, content)
	}
	e.likeCPU(frames, 2000, noisyShare)
}

func TestGPUPacksRealJPEGData(t *testing.T) {
	e, frames := startEngine(t, Options{Mode: GPU}), map[string]protocol.Frame{}
	names := []string{"corpus/fireworks.jpeg", "slides/camelyon-jpeg.dcm", "slides/CMU-1-Small-Region.svs", "slides/derived/pyramid-bigtiff.tif", "slides/derived/multifrag/level0.dcm", "slides/faults/philips.tiff"}
	if testing.Short() {
		names = names[:2]
	}
	for _, name := range names {
		data, err := os.ReadFile(testtree.RealPath(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for i, f := range jpegChunks(data) {
			frames[fmt.Sprint(name, " ", i)] = f
		}
	}
	e.likeCPU(frames, 5000, 1.01)
}

// jpegChunks returns a frame for each chunk of a file, with its hints.
func jpegChunks(file []byte) (frames []protocol.Frame) {
	var finder jpeghint.Finder
	for chunk := range slices.Chunk(file, protocol.ChunkSize) {
		f := whole(protocol.JPEG, chunk)
		f.Hints = finder.Append(nil, jpeghint.Chunk{File: bytes.NewReader(file), Size: int64(len(file)), Offset: int64(len(frames) * protocol.ChunkSize), Data: chunk}, 0)
		frames = append(frames, f)
	}
	return frames
}

// sealAnywhere is roundTrip for a frame that the GPU may leave to the CPU.
func (e engine) sealAnywhere(content []byte) (sealed protocol.Frame, onGPU bool, err error) {
	sealed, err = e.inBuffers(whole(protocol.JPEG, content), func(f *protocol.Frame) (err error) {
		onGPU, err = e.Seal(e.sealer, f)
		return err
	})
	if err != nil {
		return sealed, onGPU, err
	}
	opened, err := referenceOpen(sealed.Sealed)
	return sealed, onGPU, errors.Join(err, same(opened, sealed))
}

func TestGPULeavesOddJPEGDataToTheCPU(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	file := jpegtest.Pattern{Sampling: []byte{0x11}, Across: 50, Down: 40, Detail: 8, Bits: 2}.File()
	_, size := jpeg.AppendHeader(nil, file)
	for name, content := range map[string][]byte{
		"a symbol with two codes": bytes.Replace(file, []byte{1, 2, 3, 0, 4}, []byte{2, 2, 3, 0, 4}, 1),
		"too many intervals":      slices.Concat(file[:size], bytes.Repeat([]byte("\x00\xff\xd0"), 200_000)),
	} {
		if _, onGPU, err := e.sealAnywhere(content); onGPU || err != nil {
			t.Errorf("%s: onGPU is %v; %v", name, onGPU, err)
		}
	}
}

func smallJPEGs() [][]byte {
	return [][]byte{
		jpegtest.File(160, 96, jpeg.YCbCr420, 95, 1),
		jpegtest.Pattern{Sampling: []byte{0x21, 0x11, 0x11}, Across: 20, Down: 12, Restart: 3, Detail: 4, Bits: 10}.File(),
		jpegtest.Pattern{Sampling: []byte{0x11, 0x11, 0x11}, OneTable: true, Across: 20, Down: 15, Detail: 4, Bits: 10}.File(),
	}
}

func mutations() int {
	if testing.Short() {
		return 60
	}
	return 600
}

func TestGPUGivesBackMutatedJPEGFiles(t *testing.T) {
	e, files := startEngine(t, Options{Mode: GPU}), smallJPEGs()
	var packed atomic.Int64
	e.each(mutations(), func(i int) error {
		file, random := bytes.Clone(files[i%len(files)]), rand.New(rand.NewPCG(uint64(i), 0))
		for range 1 + random.IntN(3) {
			file[random.IntN(len(file))] = []byte{0, 0xff, 0xd0, byte(random.Int())}[random.IntN(4)]
		}
		f, onGPU, err := e.sealAnywhere(file)
		if err != nil {
			return fmt.Errorf("mutation %d: %w", i, err)
		}
		if onGPU && literals(f) < len(file) {
			packed.Add(1)
		}
		return nil
	})
	if int(packed.Load()) < mutations()/3 {
		t.Errorf("the GPU packed only %d of %d", packed.Load(), mutations())
	}
}

// withRest returns the plaintext of a frame of one piece, with the rest stored as it is.
func withRest(length int, rest, coefficients []byte) []byte {
	plaintext := make([]byte, atRest)
	for at, field := range map[int]int{0: length, 4: 1, atPacking: 2, atPacking + 4: 8 + len(rest) + len(coefficients), atPieceLength: length, atRestLength: len(rest)} {
		binary.LittleEndian.PutUint32(plaintext[at:], uint32(field))
	}
	plaintext = slices.Concat(plaintext, rest, coefficients)
	return append(plaintext, make([]byte, -len(plaintext)&15)...)
}

// Each case changes the one span's record. The CPU then says which size that makes, if any, so
// that the GPU must write spans which no sender would.
func TestGPUAgreesWithCPUOnChangedJPEGSpans(t *testing.T) {
	e, files := startEngine(t, Options{Mode: GPU}), smallJPEGs()
	var opened atomic.Int64
	e.each(mutations()/4, func(i int) error {
		file, random, packed := files[i%len(files)], rand.New(rand.NewPCG(uint64(i), 0)), make([]byte, protocol.ChunkSize)
		rest, coefficients, err := new(jpegpack.RestCoder).Read(packed[:new(jpegpack.Coder).Pack(packed, file, nil)])
		if err != nil {
			return err
		}
		p, err := jpegpack.Parse(rest, coefficients, len(file))
		if err != nil {
			return err
		}
		span := p.Groups[0].Spans[0]
		span.Header = slices.Collect(jpegpack.Find(file, nil))[0].Header
		span.Start, span.Skip, span.First, span.Marker = random.IntN(4), random.IntN(8), span.First+random.IntN(2), random.IntN(8)
		var sealed []byte
		var want protocol.Frame
		for change, first := 0, span.Size; change < 30; change++ {
			var r jpegpack.Recorder
			span.Size = first + (change>>1 ^ -(change & 1))
			r.Start(make([]byte, span.Start+span.Size))
			r.Keep(&span)
			sealed = encipher(withRest(span.Start+span.Size, r.AppendRest(nil), coefficients), uint64(i))
			if want, err = referenceOpen(sealed); err == nil {
				opened.Add(1)
				break
			}
		}
		if got, gotErr := e.open(sealed); err == nil && (gotErr != nil || same(got, want) != nil) || err != nil && !errors.Is(gotErr, protocol.ErrMalformed) {
			return fmt.Errorf("%+v: the GPU says %w and the CPU %w, or the contents differ", span, gotErr, err)
		}
		return nil
	})
	if int(opened.Load()) < mutations()/16 {
		t.Errorf("only %d of %d opened", opened.Load(), mutations()/4)
	}
}
