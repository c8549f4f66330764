package accel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

const packingDelta = 3

var dtypes = []string{"BF16", "F16", "F32", "F8_E4M3", "F8_E5M2", "I8"}

// isForCPU reports whether a sound difference has a section that does without the base.
func isForCPU(sealed []byte) bool {
	preview, _ := protocol.Peek(&testKey, sealed)
	return slices.ContainsFunc(preview.Difference.Sections, func(s deltaplan.Section) bool { return !s.Method.UsesBase() })
}

func (e engine) openAgainst(sealed, base []byte) (protocol.Frame, error) {
	return e.inBuffers(protocol.Frame{Sealed: sealed, Base: base}, func(f *protocol.Frame) error {
		onGPU, err := e.Open(&testKey, f)
		if err == nil {
			e.checkPlace(onGPU, isForCPU(sealed))
		}
		return err
	})
}

func referenceOpenAgainst(sealed, base []byte) (protocol.Frame, error) {
	coder := coders.Get().(*protocol.Coder)
	defer coders.Put(coder)
	f := protocol.Frame{Sealed: bytes.Clone(sealed), Base: base}
	err := coder.Open(&testKey, &f)
	return f, err
}

// differenceTrips is roundTrips for frames that must go as differences, at about the reference's size.
func (e engine) differenceTrips(frames []protocol.Frame) {
	e.each(len(frames), func(i int) error {
		if err := e.differenceTrip(frames[i]); err != nil {
			return fmt.Errorf("frame %d, %s: %w", i, describe(frames[i]), err)
		}
		return nil
	})
}

func (e engine) differenceTrip(f protocol.Frame) error {
	var onGPU bool
	sealed, err := e.inBuffers(f, func(f *protocol.Frame) (err error) {
		onGPU, err = e.Seal(e.sealer, f)
		return err
	})
	f.Number = sealed.Number
	want := referenceSeal(f)
	switch {
	case err != nil:
		return err
	case decipher(sealed.Sealed)[atPacking] != packingDelta || sealed.Extents == nil:
		return errors.New("it is not sealed as a difference")
	case len(sealed.Sealed) > len(want.Sealed)*101/100+32:
		return fmt.Errorf("%d bytes, where the reference takes %d", len(sealed.Sealed), len(want.Sealed))
	}
	e.checkPlace(onGPU, isForCPU(want.Sealed))
	byReference, errA := referenceOpenAgainst(sealed.Sealed, f.Base)
	byEngine, errB := e.openAgainst(sealed.Sealed, f.Base)
	ofReference, errC := e.openAgainst(want.Sealed, f.Base)
	if !slices.Equal(byEngine.Extents, byReference.Extents) {
		return errors.New("the extents differ")
	}
	return errors.Join(errA, errB, errC, same(sealed, want), same(byReference, want), same(byEngine, want), same(ofReference, want))
}

func against(dtype string, base, content []byte) protocol.Frame {
	f := whole(protocol.RANS, content)
	f.Base, f.Extents = base, []protocol.Extent{{Length: len(content), DType: dtype}}
	return f
}

func step(dtype string, count int, deviation float64) protocol.Frame {
	before, after := sample.Step(dtype, count, deviation, 1)
	return against(dtype, before, after)
}

// mixedFrame holds arrays of any type and share of changes, at any offset and in one piece or
// several. Every other such frame also has bytes without a base.
func mixedFrame(r *rand.Rand, longest int) protocol.Frame {
	f := protocol.Frame{Codec: blockCodecs[r.IntN(len(blockCodecs))]}
	add := func(content, base []byte) { f.Content, f.Base = append(f.Content, content...), append(f.Base, base...) }
	longestGap, pieceStart := []int{16, longest}[r.IntN(2)], 0
	for left := r.IntN(8); left >= 0; left-- {
		added := generate(kinds[r.IntN(3)], r.IntN(2)*r.IntN(longestGap)/2)
		add(added, make([]byte, len(added)))
		dtype := dtypes[r.IntN(len(dtypes))]
		before, after := sample.Step(dtype, 2000+r.IntN(longest), []float64{0, 1e-9, 1e-5, 1e-3, 0.02}[r.IntN(5)], r.Uint64())
		f.Extents = append(f.Extents, protocol.Extent{Start: len(f.Content), Length: len(after), Tensor: r.Uint32(), Offset: r.Int64N(1 << 50), DType: dtype})
		if add(after, before); left == 0 || r.IntN(3) == 0 {
			f.Pieces = append(f.Pieces, protocol.Piece{Entry: uint64(left), Length: len(f.Content) - pieceStart, Whole: true})
			pieceStart = protocol.NextPieceOffset(len(f.Content))
		}
		if left > 0 && pieceStart > len(f.Content) {
			padding := make([]byte, pieceStart-len(f.Content))
			add(padding, padding)
		}
	}
	return f
}

func TestDifferences(t *testing.T) {
	frames := make([]protocol.Frame, 60)
	if testing.Short() {
		frames = frames[:8]
	}
	r := rand.New(rand.NewPCG(5, 6))
	for i := range frames {
		frames[i] = mixedFrame(r, 1<<r.IntN(15))
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.differenceTrips(frames) })
}

func TestDifferencesAtTheLimits(t *testing.T) {
	const part = 64 << 10
	ones := bytes.Repeat([]byte{1}, deltaplan.MaxChanges)
	frames := []protocol.Frame{
		step("F8_E4M3", part+1, 0.1),
		against("I8", slices.Concat(ones, generate(sample.Random, 2*part)), slices.Concat(make([]byte, len(ones)), generate(sample.Random, 2*part))),
	}
	if !testing.Short() {
		frames = append(frames, step("BF16", part, 1e-2), step("F8_E5M2", protocol.ChunkSize, 0.1), step("F8_E4M3", protocol.ChunkSize, 1e-4),
			step("F32", protocol.ChunkSize/4, 1e-4), step("I8", protocol.ChunkSize, 0))
		for _, deviation := range []float64{2e-6, 3e-5, 1e-2} {
			frames = append(frames, step("BF16", protocol.ChunkSize/2, deviation))
		}
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.differenceTrips(frames) })
}

// Each pair of zeros, subnormals, infinities, NaNs and extremes is put among other values, which
// change so little or so much that its section is sparse or dense.
func TestDifferencesOfSpecialValues(t *testing.T) {
	var frames []protocol.Frame
	for _, dtype := range dtypes {
		for _, deviation := range []float64{0, 0.02} {
			const count = 40_000
			f := step(dtype, count, deviation)
			size := len(f.Content) / count
			var special []uint32
			for _, top := range []uint32{0, 1 << (32 - 8*size), 0x4000_0000, 0x3fff_ffff, 0x7800_0000, 0x7c00_0000, 0x7f80_0000, 0x7fc0_0000, 0x7fff_ffff} {
				special = append(special, top>>(32-8*size), (top|1<<31)>>(32-8*size))
			}
			for i := range len(special) * len(special) {
				copy(f.Base[120*i*size:][:size], binary.LittleEndian.AppendUint32(nil, special[i/len(special)]))
				copy(f.Content[120*i*size:][:size], binary.LittleEndian.AppendUint32(nil, special[i%len(special)]))
			}
			frames = append(frames, f)
		}
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.differenceTrips(frames) })
}

func TestContentGoesWhereTheDifferenceIsNoSmaller(t *testing.T) {
	const size = 100_000
	weights, noise := generate(sample.Weights, size), generate(sample.Random, 2*size)
	repeated := against("BF16", weights, bytes.Repeat(weights[:1000], size/1000))
	repeated.Codec = protocol.Zstd
	frames := []protocol.Frame{repeated, against("BF16", weights, make([]byte, size)), against("I8", noise[size:], noise[:size]), against("", noise[:1], noise[:1])}
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(len(frames), func(i int) error {
			sealed, err := e.inBuffers(frames[i], func(f *protocol.Frame) error {
				_, err := e.Seal(e.sealer, f)
				return err
			})
			got, openErr := referenceOpen(sealed.Sealed)
			if err != nil || openErr != nil || sealed.Extents != nil || len(sealed.Sealed) > len(referenceSeal(frames[i]).Sealed)*11/10 {
				return fmt.Errorf("frame %d has %d bytes and %d extents: %w", i, len(sealed.Sealed), len(sealed.Extents), errors.Join(err, openErr))
			}
			return same(got, sealed)
		})
	})
}

func TestDifferencesOfRealCheckpoints(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for the sanitizers")
	}
	base := testtree.RealData(t, "checkpoints/base.safetensors")
	header := 8 + int(binary.LittleEndian.Uint64(base))
	var frames []protocol.Frame
	for _, name := range []string{"rl-step", "fine-tuned", "pretrained-on"} {
		content := testtree.RealData(t, "checkpoints/"+name+".safetensors")
		for start := header; start < len(content); start += protocol.ChunkSize {
			end := min(start+protocol.ChunkSize, len(content))
			frames = append(frames, against("BF16", base[start:end], content[start:end]))
		}
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.differenceTrips(frames) })
}
